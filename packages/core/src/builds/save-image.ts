import { randomBytes } from "node:crypto";
import { ServiceError } from "@kilnbox/errors";
import { type ImageConfig, imageIdIn, LIMITS } from "@kilnbox/model";
import type { ImageProgress } from "@kilnbox/proto";
import { z } from "zod";
import type { Services } from "../services.ts";
import type { Builder } from "./builder.ts";
import type { RunningJob } from "./job.ts";
import { configFrom } from "./oci-config.ts";

/** Where the builder has its results. They are the tenant's word, since a step of the build could have written them. */
const OUT = "/work/out";
const Hex = z.string().regex(/^[0-9a-f]{32,64}$/);

export interface SavedImage {
  id: string;
  sizeBytes: number;
  config: ImageConfig;
}

/** A builder whose script has succeeded. */
export interface Built {
  services: Pick<Services, "images">;
  orgId: string;
  job: RunningJob;
  builder: Builder;
}

const newImageId = (): string => randomBytes(16).toString("hex");
const megabytes = (bytes: number): number => Math.round(bytes / 2 ** 20);
const keepUntilMs = ({ request }: RunningJob): number => Date.now() + request.timeoutMs;

function describeProgress({ stage, doneBytes, totalBytes }: ImageProgress): string {
  if (stage === "packing") return `Packed ${megabytes(doneBytes)} of ${megabytes(totalBytes)} MB\n`;
  return stage === "storing" ? `Stored ${megabytes(doneBytes)} MB, compressed\n` : "Making its file system\n";
}

/** The id of an earlier image that has the files which this build would give. It is then kept until this build ends. */
export async function findSame({ services, orgId, job, builder }: Built): Promise<string | undefined> {
  const id = Hex.safeParse(await builder.read(`${OUT}/same`)).data;
  return id && (await services.images.hold(orgId, id, keepUntilMs(job))) ? id : undefined;
}

async function addRecord(
  { services, orgId, job, builder }: Built,
  parentId?: string,
): Promise<Pick<SavedImage, "id" | "config">> {
  const config = { ...configFrom(await builder.read(`${OUT}/config.json`), job.request.start), size: job.size };
  const [digest = ""] = /^sha256:[0-9a-f]{64}$/.exec(await builder.read(`${OUT}/digest`)) ?? [];
  let id = job.imageId ?? newImageId();
  // An earlier attempt may have used the job's id. Nodes cache an image by its id, so other content needs another id.
  while (!(await services.images.add(orgId, { id, digest, config, parentId }, keepUntilMs(job)))) id = newImageId();
  job.onImage(id);
  job.log.add("Saving the image\n");
  return { id, config };
}

/** As a layer on its parent, where it has one. `parents` are the images that the builder has mounted. */
export async function saveImage(built: Built, parents: string[], sameId: string | undefined): Promise<SavedImage> {
  const { services, job, builder } = built;
  const [path = "", volume = "", ...changes] = sameId ? [] : (await builder.read(`${OUT}/tree`)).split("\n");
  const parent = /^\d$/.test(volume) ? parents[Number(volume)] : undefined;
  const parentId = sameId ?? imageIdIn(parent ?? "");
  const { id, config } = await addRecord(built, parentId);
  const content = sameId
    ? { sameAs: `@${sameId}` }
    : { tree: { path, changes, parentVolume: parent ? Number(volume) : undefined } };
  const { sizeBytes, restsOnParent } = await builder.storeImage(
    { imageId: id, config: JSON.stringify(config), maxBytes: job.request.maxSizeMb * 2 ** 20, ...content },
    (progress) => job.log.add(describeProgress(progress)),
  );
  await services.images.recordSize(id, sizeBytes, restsOnParent ? parentId : undefined);
  if (!sameId && job.request.dockerfile !== undefined) await builder.remember(id);
  return { id, sizeBytes, config };
}

/** From a tar archive of its whole tree, which is all that an agent of the first release can save or run. */
export async function saveWholeImage(built: Built): Promise<SavedImage> {
  const { services, job, builder } = built;
  const files = Number(await builder.read(`${OUT}/files`));
  if (!(files <= LIMITS.maxImageFiles))
    throw new ServiceError(
      "build_failed",
      `An image may have ${LIMITS.maxImageFiles} files, and this one has ${files}. Remove some.`,
    );
  const { id, config } = await addRecord(built);
  const maxBytes = job.request.maxSizeMb * 2 ** 20;
  const request = { path: `${OUT}/tree.tar`, files, maxBytes, imageId: id, config: JSON.stringify(config) };
  const sizeBytes = await builder.saveImage(request);
  await services.images.recordSize(id, sizeBytes);
  return { id, sizeBytes, config };
}
