import { ServiceError } from "@kilnbox/errors";
import type { Build, Fleet } from "@kilnbox/fleet";
import { LIMITS, uploadFolder } from "@kilnbox/model";
import { decrypt, encrypt, type ObjectStore } from "@kilnbox/object-store";
import type { BufferLimits } from "../buffer-limits.ts";

const PART_BYTES = 8 * 2 ** 20;
/** What a smaller part counts as, so that the limit on a build's uploads also bounds how many objects they are. */
const MIN_COUNTED_BYTES = 2 ** 20;

/** The key of the upload that the API takes. */
export const MAIN = "main";

interface StoreServices extends Pick<Fleet, "trust" | "storeKeys" | "log"> {
  store: ObjectStore;
}

export interface UploadServices extends StoreServices, Pick<Fleet, "builds"> {
  buffers: BufferLimits;
}

const folderOf = ({ trust }: StoreServices, buildId: string): string => `${uploadFolder(trust.ca)}/${buildId}`;

export const notWaiting = (buildId: string): ServiceError =>
  new ServiceError("invalid_request", `Build ${buildId} isn't waiting for an upload. Start another build.`);

/** Keeps an upload in the store, in encrypted parts, where any worker can read it, for every attempt. */
export async function stageUpload(
  services: UploadServices,
  { id: buildId, orgId }: Build,
  key: string,
  body: AsyncIterable<Buffer>,
): Promise<void> {
  const dataKey = await services.storeKeys.obtainOne(orgId, buildId);
  const put = async (name: string | number, content: Buffer): Promise<void> =>
    services.store.put(
      `${folderOf(services, buildId)}/${key}/${name}`,
      await encrypt(dataKey, content, `${key}/${name}`),
    );
  const count = services.buffers.counterFor(orgId);
  using _counted = { [Symbol.dispose]: () => count(0) };
  let [parts, held, bytes] = [0, [] as Buffer[], 0];
  async function flush(): Promise<void> {
    const total = await services.builds.countUpload(buildId, Math.max(bytes, MIN_COUNTED_BYTES));
    if (total === undefined) throw notWaiting(buildId);
    if (total > LIMITS.maxBuildUploadMb * 2 ** 20)
      throw new ServiceError(
        "payload_too_large",
        `A build's uploads may have ${LIMITS.maxBuildUploadMb} MB. Send less.`,
      );
    await put(parts++, Buffer.concat(held));
    [held, bytes] = [[], 0];
  }
  for await (const chunk of body) {
    held.push(chunk);
    bytes += chunk.length;
    count(bytes);
    if (bytes >= PART_BYTES) await flush();
  }
  if (bytes > 0 || parts === 0) await flush();
  await put("parts", Buffer.from(String(parts)));
}

/** For an upload that comes with a signed URL, and so with no caller. The front end has checked the signature. */
export async function stageSignedUpload(
  services: UploadServices,
  buildId: string,
  key: string,
  body: AsyncIterable<Buffer>,
): Promise<void> {
  const build = await services.builds.get(buildId);
  if (!build) throw notWaiting(buildId);
  await stageUpload(services, build, key, body);
}

export async function* readUpload(services: StoreServices, buildId: string, key: string): AsyncGenerator<Buffer> {
  // There is none if a gateway of the first release took the upload.
  const dataKey = (await services.storeKeys.find([buildId])).get(buildId);
  async function read(name: string | number): Promise<Buffer> {
    const stored = await services.store.get(`${folderOf(services, buildId)}/${key}/${name}`);
    const content = stored && dataKey ? await decrypt(dataKey, stored, `${key}/${name}`) : stored;
    if (content) return content;
    throw new ServiceError(
      "build_failed",
      "One of the build's uploads never came whole, or has been altered. Build it again.",
    );
  }
  const parts = Number(await read("parts"));
  for (let part = 0; part < parts; part++) yield await read(part);
}

/** Never fails, since the controller removes what is left of a build that has ended. */
export const removeUploads = (services: StoreServices, buildId: string): Promise<void> =>
  services.store
    .removeFolder(folderOf(services, buildId))
    .catch((err: unknown) => services.log.warn({ err, buildId }, "a build's uploads are left for the controller"));
