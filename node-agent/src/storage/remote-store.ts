import { hash } from "node:crypto";
import { link } from "node:fs/promises";
import { join } from "node:path";
import { ServiceError } from "@kilnbox/errors";
import { SavedFile, type SavedState, TEMPLATE_FILE, withoutKeys } from "@kilnbox/model";
import type { ObjectStore } from "@kilnbox/object-store";
import type { CatalogueAnswer, CatalogueRequest, CheckIn, Claim } from "@kilnbox/proto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { DiskSpace } from "../host/disk-space.ts";
import { FairQueue } from "../host/fair-queue.ts";
import { versionOf } from "../host/file-facts.ts";
import type { Host } from "../host/host.ts";
import { type Bundle, Bundles } from "./bundles.ts";
import { decodeManifest, encodeManifest, type Manifest, pinnedIn, WrittenManifest } from "./manifest.ts";
import type { LocalStates } from "./saved-states.ts";
import { StoredAssets } from "./stored-assets.ts";

/** For one organization. There is always room for another's too. */
const UPLOADS_AT_ONCE = 2;
const RENEW_EVERY_MS = 2000;
const MAX_REMEMBERED_FILES = 16_384;

export interface Upload {
  manifest: Manifest;
  files: SavedFile[];
}

export interface RemoteStoreOptions {
  host: Host;
  savedStates: LocalStates;
  diskSpace: DiskSpace;
  store: ObjectStore;
  blobFolder: string;
  askCatalogue(request: CatalogueRequest): Promise<CatalogueAnswer>;
}

const Body = WrittenManifest.extend({ format: z.literal(1), record: z.unknown() });

export const recordIn = <T>({ body }: SavedState, schema: z.ZodType<T>): T =>
  schema.parse(Body.parse(JSON.parse(body)).record);

/** This node's way to the store and its catalogue. Only the files that the other end lacks travel, either way. */
export class RemoteStore {
  readonly #options: RemoteStoreOptions;
  readonly #bundles: Bundles;
  readonly assets: StoredAssets;
  readonly #uploads = new FairQueue(UPLOADS_AT_ONCE + 1, UPLOADS_AT_ONCE);
  readonly #digests = new LRUCache<string, string>({ max: MAX_REMEMBERED_FILES });
  /** Where a file was last seen here, by organization and digest. */
  readonly #seen = new LRUCache<string, { path: string; version: string }>({ max: MAX_REMEMBERED_FILES });

  constructor(options: RemoteStoreOptions) {
    this.#options = options;
    this.#bundles = new Bundles(options.store, options.host.assets);
    this.assets = new StoredAssets(options.host, options.store, this.#bundles, (image) => this.#ask({ image }));
  }

  /** A frozen container's disk will be written to again, so nothing is remembered of it. */
  async upload(
    orgId: string,
    name: string,
    { frozen, signal }: { frozen?: boolean; signal: AbortSignal },
  ): Promise<Upload> {
    using _place = await this.#uploads.enter(orgId, signal);
    const { dir, manifest } = await this.#options.savedStates.open(name, { memory: true });
    await this.assets.store(manifest);
    const [names, { template }] = [manifest.files.map((file) => file.name), manifest.basis];
    return { manifest, files: await this.#uploadFiles(orgId, dir, names, { frozen, template, signal }) };
  }

  /** Gives back the volumes of a sandbox that has ended, as the layers in a folder. The catalogue ignores a copy that is void. */
  async checkIn(
    sandbox: Omit<CheckIn, "files">,
    dir: string,
    layers: string[],
    signal: AbortSignal,
  ): Promise<SavedFile[]> {
    using _place = await this.#uploads.enter(sandbox.orgId, signal);
    const files = await this.#uploadFiles(sandbox.orgId, dir, layers, { signal });
    await this.#ask({ checkIn: { ...sandbox, files } });
    return files;
  }

  async #uploadFiles(
    orgId: string,
    dir: string,
    names: string[],
    { frozen, template, signal }: { frozen?: boolean; template?: string; signal: AbortSignal },
  ): Promise<SavedFile[]> {
    const { host } = this.#options;
    const wanted: SavedFile[] = [];
    for (const file of names) {
      signal.throwIfAborted();
      const path = join(dir, file);
      const version = await versionOf(path);
      const digest =
        this.#digests.get(version) ?? (await host.launcher.run(["nice", host.assets.jail, "digest", path]));
      if (!frozen) this.#remember(orgId, digest, path, version);
      wanted.push({ name: file, digest, blobId: "", parts: [] });
    }
    // Tenants choose sizes and images, and so make templates. As a blob, one is collected when nothing rests on it.
    if (template) wanted.push({ name: TEMPLATE_FILE, digest: hash("sha256", template), blobId: "", parts: [] });
    const files = z
      .array(SavedFile)
      .parse((await this.#ask({ reserve: { orgId, files: wanted, encrypts: true } })).files);
    const renewing = setInterval(
      () => this.#ask({ reserve: { orgId, files: withoutKeys(files) } }).catch(() => {}),
      RENEW_EVERY_MS,
    );
    try {
      if (template && !files.some(({ name }) => name === TEMPLATE_FILE)) await this.assets.storeOne(template);
      for (const file of files.filter(({ parts }) => parts.length === 0)) {
        const [from, entry] =
          template && file.name === TEMPLATE_FILE ? [host.cache.dirOf(template), "."] : [dir, file.name];
        file.parts = await this.#bundles.pack(this.#bundleOf(file), from, entry, signal);
      }
    } finally {
      clearInterval(renewing);
    }
    return withoutKeys(files);
  }

  #bundleOf({ blobId, parts, key }: SavedFile): Bundle {
    return { folder: `${this.#options.blobFolder}/${blobId}`, parts, key };
  }

  /** False if this node's copy is void. */
  async offer(
    about: Pick<SavedState, "id" | "kind" | "orgId" | "epoch" | "version" | "report">,
    record: object,
    { manifest, files }: Upload,
  ): Promise<boolean> {
    const saved = {
      ...about,
      files,
      body: JSON.stringify({ format: 1, ...encodeManifest(manifest), record }),
      recovered: false,
      wake: false,
    };
    return (await this.#ask({ offer: { ...saved, machine: manifest.memory?.compatibility } })).outcome === "ok";
  }

  /** False if this node's copy is void. */
  async claim(claim: Claim): Promise<boolean> {
    return (await this.#ask({ claim })).outcome === "ok";
  }

  /** Makes a copy on this node, under that name. */
  fetch({ id, orgId, body, files }: SavedState, name: string, { durable }: { durable: boolean }): Promise<void> {
    const template = files.find((file) => file.name === TEMPLATE_FILE);
    const own = files.filter((file) => file !== template);
    const manifest = decodeManifest(
      Body.parse(JSON.parse(body)),
      own.map((file) => file.name),
    );
    return this.#fetching(id, name, async () => {
      const { host } = this.#options;
      using _held = host.pins.hold(pinnedIn(manifest.basis));
      await this.assets.fetch(manifest, template && this.#bundleOf(template));
      await this.#fill({ id, orgId, files: own }, name);
      await this.#options.savedStates.seal(name, manifest, { durable });
    });
  }

  /** Makes a folder of a volume's layers. */
  fetchVolume(volume: Pick<SavedState, "id" | "orgId" | "files">, name: string): Promise<void> {
    return this.#fetching(volume.id, name, () => this.#fill(volume, name));
  }

  async #fill({ id, orgId, files }: Pick<SavedState, "id" | "orgId" | "files">, name: string): Promise<void> {
    const { savedStates, host } = this.#options;
    const dir = await savedStates.begin(name);
    const fetched: string[] = [];
    for (const file of files) {
      const path = join(dir, file.name);
      if (!(await this.#linkKnown(orgId, file.digest, path))) {
        await this.#bundles.unpack(this.#bundleOf(file), dir, file.name);
        fetched.push(file.name);
      }
      this.#remember(orgId, file.digest, path, await versionOf(path));
    }
    host.log.info({ id, fetched, files: files.length }, "saved state fetched");
  }

  async #fetching(id: string, name: string, work: () => Promise<void>): Promise<void> {
    const { savedStates, diskSpace, host } = this.#options;
    try {
      await work();
    } catch (err) {
      const error = diskSpace.explain(err);
      await savedStates.remove(name);
      host.log.error({ err, id }, "a saved state could not be fetched");
      if (error instanceof ServiceError) throw error;
      throw new ServiceError("unavailable", "The saved state can't be fetched from the store. Retry shortly.");
    }
  }

  async #linkKnown(orgId: string, digest: string, path: string): Promise<boolean> {
    const known = this.#seen.get(`${orgId}/${digest}`);
    if (!known || (await versionOf(known.path).catch(() => "")) !== known.version) return false;
    return link(known.path, path).then(
      () => true,
      () => false,
    );
  }

  #remember(orgId: string, digest: string, path: string, version: string): void {
    this.#digests.set(version, digest);
    this.#seen.set(`${orgId}/${digest}`, { path, version });
  }

  async #ask(request: CatalogueRequest): Promise<CatalogueAnswer> {
    const answer = await this.#options.askCatalogue(request);
    if (answer.outcome === "ok" || answer.outcome === "fenced") return answer;
    throw new ServiceError("unavailable", "The catalogue of stored sandboxes can't be changed now. Retry shortly.", {
      cause: answer.outcome,
    });
  }
}
