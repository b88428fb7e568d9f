import { ServiceError } from "@kilnbox/errors";
import { referenceTo, type StoredImage } from "@kilnbox/fleet";
import { BUILT_IN_IMAGES, isNodesOwn, LIMITS } from "@kilnbox/model";
import { withoutLatest } from "../schemas/image.ts";
import type { Services } from "../services.ts";

export const noSuchImage = (name: string): ServiceError =>
  new ServiceError(
    "image_not_found",
    `There is no image named ${JSON.stringify(name.slice(0, 200))}. Import or build it first, or name a built-in one: ${BUILT_IN_IMAGES.join(", ")}.`,
  );

export async function findImage({ images }: Services, orgId: string, name: string): Promise<StoredImage> {
  const image = await images.find(orgId, withoutLatest(name));
  if (image) return image;
  throw noSuchImage(name);
}

/** What nodes call the image that has this name now. */
export async function resolveImage(services: Services, orgId: string, name: string): Promise<string> {
  const plain = withoutLatest(name);
  return isNodesOwn(plain) ? plain : referenceTo(await findImage(services, orgId, name));
}

export async function requireRoomFor({ images }: Services, orgId: string, name: string): Promise<void> {
  const others = (await images.list(orgId)).filter((image) => !image.published && image.name !== name);
  if (others.length >= LIMITS.maxImages)
    throw new ServiceError(
      "quota_exceeded",
      `An organization may have ${LIMITS.maxImages} names of images. Delete one.`,
    );
}
