import { z } from "zod";
import { fingerprint, Id } from "./ids.ts";

// The fields are explained in fleet.proto.

const Sha256 = z.string().regex(/^[0-9a-f]{64}$/);

export const Parts = z.array(Sha256);

/** The 1 is the store's format. A cluster has a folder of its own, so that one with a new database collects nothing of another's. */
export const blobFolder = (fleetCa: string): string => `blobs-1/${fingerprint(fleetCa)}`;

/** Where the store has an asset, by its name in a node's cache. Organizations' images are kept apart from what any cluster could build. */
export const assetFolder = (name: string): string =>
  name.startsWith("image/") ? name.replace("image", "images-1") : `assets-1/${name}`;

export const encryptedImageFolder = (id: string): string => `images-2/${id}`;

/** With a folder for each build that hasn't ended. */
export const uploadFolder = (fleetCa: string): string => `uploads-1/${fingerprint(fleetCa)}`;

/** Among a saved state's files, this one is a folder: the template that it rests on. */
export const TEMPLATE_FILE = "template";

export const SavedFile = z.object({
  name: z.string().regex(/^[a-z0-9][a-z0-9._]{0,31}$/),
  digest: Sha256,
  blobId: Id,
  parts: Parts,
  key: z.string().optional(),
});
export type SavedFile = z.infer<typeof SavedFile>;

/** A key is kept only in SQL's table of keys, and in a node's memory. */
export const withoutKeys = (files: SavedFile[]): SavedFile[] => files.map(({ key: _, ...file }) => file);

/** The index of an unencrypted bundle in an asset's folder. */
export const AssetIndex = z.object({ format: z.literal(1), parts: Parts });

export const SavedState = z.object({
  id: Id,
  kind: z.enum(["sandbox", "snapshot"]),
  orgId: Id,
  epoch: z.int(),
  version: z.int(),
  machine: z.string().optional(),
  report: z.string(),
  body: z.string(),
  files: z.array(SavedFile),
  recovered: z.boolean().default(false),
  wake: z.boolean().default(false),
});
export type SavedState = z.infer<typeof SavedState>;
