import { withoutLatest } from "@kilnbox/api-schema/image";
import { type Database, type Organization, withOrganizationLock } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { type ImageRecord, ImageTable, referenceTo } from "@kilnbox/fleet";
import {
  assetFolder,
  BUILT_IN_IMAGES,
  builtInConfig,
  encryptedImageFolder,
  type ImageConfig,
  isNodesOwn,
} from "@kilnbox/model";
import type { Services } from "./services.ts";
import { requireStorage } from "./storage.ts";

export const noSuchImage = (name: string): ServiceError =>
  new ServiceError(
    "image_not_found",
    `There is no image named ${JSON.stringify(name.slice(0, 200))}. Import or build it first, or name a built-in one: ${BUILT_IN_IMAGES.join(", ")}.`,
  );

export async function findImage(
  { images }: Pick<Services, "images">,
  orgId: string,
  name: string,
): Promise<ImageRecord> {
  const image = await images.find(orgId, withoutLatest(name));
  if (image) return image;
  throw noSuchImage(name);
}

/** The image that has this name now. `reference` is what nodes call it. */
export async function describeImage(
  services: Pick<Services, "images">,
  orgId: string,
  name: string,
): Promise<{ reference: string; config: ImageConfig }> {
  const plain = withoutLatest(name);
  const image = isNodesOwn(plain) ? undefined : await services.images.find(orgId, plain);
  if (image) return { reference: referenceTo(image), config: image.config };
  if (isNodesOwn(plain) || BUILT_IN_IMAGES.includes(plain)) return { reference: plain, config: builtInConfig(plain) };
  throw noSuchImage(name);
}

/** Gives an image all of these names or none. The transaction must hold the organization's lock. */
export async function addNames(transaction: Database, orgId: string, names: string[], imageId: string): Promise<void> {
  const images = new ImageTable(transaction);
  await images.requireRoomFor(orgId, names);
  for (const name of names) await images.name(orgId, name, imageId);
}

export function tagImage(
  { db }: Pick<Services, "db">,
  org: Organization,
  names: string[],
  image: ImageRecord,
): Promise<void> {
  return withOrganizationLock(db, org.id, async (transaction) => {
    await addNames(transaction, org.id, names, image.id);
    // A published image starts to count as the organization's once it has a name there.
    if (image.published) await requireStorage(transaction, org);
  });
}

/** Removes one of an organization's own names. */
export async function deleteImage(services: Pick<Services, "images">, orgId: string, name: string): Promise<void> {
  const image = await findImage(services, orgId, name);
  if (image.published)
    throw new ServiceError(
      "forbidden",
      `The image "${image.name}" is published to all. Ask the operator to remove it.`,
    );
  await services.images.unname(orgId, image.name);
}

/** For an image that nothing uses any more. */
export async function removeImage({ images, store }: Pick<Services, "images" | "store">, id: string): Promise<void> {
  for (const folder of [assetFolder(`image/${id}`), encryptedImageFolder(id)]) await store.removeFolder(folder);
  await images.remove(id);
}
