import { hash } from "node:crypto";
import type { Tables } from "@kilnbox/database";
import { messageOf } from "@kilnbox/errors";
import { AssetIndex, assetFolder, blobFolder, encryptedImageFolder, SavedFile, TEMPLATE_FILE } from "@kilnbox/model";
import { getPart, type ObjectStore, type PartFolder, putPart } from "@kilnbox/object-store";
import { z } from "zod";
import { useBlobs } from "./blobs.ts";
import type { Fleet } from "./fleet.ts";

type Services = Pick<Fleet, "db" | "blobs" | "catalogue" | "images" | "storeKeys" | "trust"> & { store: ObjectStore };

export interface EncryptionProgress {
  /** Paused sandboxes, snapshots, volumes and images. */
  encrypted: number;
  failures: string[];
}

const RENEW_EVERY_MS = 2000;
const MAX_FAILURES = 100;
const Basis = z.object({ basis: z.object({ image: z.string(), template: z.string().optional() }) });

async function copyParts(store: ObjectStore, folder: string, parts: string[], to: PartFolder): Promise<string[]> {
  const names: string[] = [];
  for (const part of parts) names.push(await putPart(store, to, await getPart(store, { folder }, part)));
  return names;
}

async function partsOfAsset(store: ObjectStore, name: string): Promise<string[]> {
  const index = await store.get(`${assetFolder(name)}/index.json`);
  if (!index) throw new Error(`The store has no ${assetFolder(name)}.`);
  return AssetIndex.parse(JSON.parse(index.toString())).parts;
}

/** Gives a saved state or a volume encrypted copies of its files, unless its node stores it again meanwhile. Says whether it did. */
async function encryptFiles(
  { db, blobs, storeKeys, store, trust }: Services,
  table: "saved" | "volumes",
  row: Pick<Tables["saved"], "id" | "org_id" | "files">,
  template?: string,
): Promise<boolean> {
  const [owner, home] = [{ id: row.id, orgId: row.org_id }, blobFolder(trust.ca)];
  const files = SavedFile.array().parse(JSON.parse(row.files ?? "[]"));
  const keys = await storeKeys.find(files.map(({ blobId }) => blobId));
  const plain = files.flatMap((file) => (keys.has(file.blobId) ? [] : { ...file, folder: `${home}/${file.blobId}` }));
  if (template && !files.some(({ name }) => name === TEMPLATE_FILE)) {
    const about = { name: TEMPLATE_FILE, digest: hash("sha256", template), blobId: "" };
    plain.push({ ...about, folder: assetFolder(template), parts: await partsOfAsset(store, template) });
  }
  if (plain.length === 0) return false;

  const copies = await blobs.reserve(
    owner.orgId,
    plain.map((file) => ({ ...file, blobId: "" })),
    { encrypted: true },
  );
  const renewing = setInterval(() => blobs.reserve(owner.orgId, copies).catch(() => {}), RENEW_EVERY_MS);
  try {
    for (const { name, folder, parts } of plain) {
      const copy = copies.find((each) => each.name === name);
      if (!copy || copy.parts.length > 0) continue;
      const key = await storeKeys.obtainOne(owner.orgId, copy.blobId);
      copy.parts = await copyParts(store, folder, parts, { folder: `${home}/${copy.blobId}`, key });
    }
  } finally {
    clearInterval(renewing);
  }
  const next = [...files.filter(({ blobId }) => keys.has(blobId)), ...copies];
  return db.transaction().execute(async (within) => {
    const unchanged = within
      .updateTable(table)
      .set({ files: JSON.stringify(next) })
      .where("id", "=", row.id)
      .where("files", "=", row.files);
    if ((await unchanged.executeTakeFirstOrThrow()).numUpdatedRows === 0n) return false;
    if (await useBlobs(within, owner, next)) return true;
    throw new Error("Its copy was collected before it was recorded. Try again.");
  });
}

/**
 * Encrypts what was stored unencrypted, and counts that in `progress`. Safe to repeat, and to run beside anything. The controller
 * removes the old objects, as it does whatever is no longer used.
 */
export async function encryptStore(services: Services, progress: EncryptionProgress): Promise<void> {
  const { db, catalogue, images, storeKeys, store } = services;
  const attempt = (id: string, work: () => Promise<boolean>): Promise<unknown> =>
    work().then(
      (changed) => changed && progress.encrypted++,
      (error: unknown) =>
        progress.failures.length < MAX_FAILURES && progress.failures.push(`${id}: ${messageOf(error)}`),
    );
  const ofImages = new Set<string>();
  for (const { id } of await db.selectFrom("saved").select("id").where("files", "is not", null).execute())
    await attempt(id, async () => {
      const row = await db
        .selectFrom("saved")
        .select(["id", "org_id", "files"])
        .where("id", "=", id)
        .executeTakeFirst();
      const saved = await catalogue.read(id);
      if (!row || !saved) return false;
      const { image, template } = Basis.parse(JSON.parse(saved.body)).basis;
      if (template && image.startsWith("image/")) ofImages.add(template);
      return encryptFiles(services, "saved", row, template);
    });
  // The first release stored templates beside the built-in assets, where nothing collects them.
  if (progress.failures.length === 0) for (const template of ofImages) await store.removeFolder(assetFolder(template));

  for (const row of await db.selectFrom("volumes").select(["id", "org_id", "files"]).execute())
    await attempt(row.id, () => encryptFiles(services, "volumes", row));

  const plain = db.selectFrom("images").select(["id", "org_id"]).where("parts", "is", null).where("size_bytes", ">", 0);
  for (const { id, org_id } of await plain.execute())
    await attempt(id, async () => {
      const [name, key] = [`image/${id}`, await storeKeys.obtainOne(org_id, id)];
      const parts = await partsOfAsset(store, name);
      await images.recordParts(
        id,
        await copyParts(store, assetFolder(name), parts, { folder: encryptedImageFolder(id), key }),
      );
      return true;
    });
}
