import { ServiceError } from "@kilnbox/errors";
import type { Services, Steward } from "../services.ts";

/** Refuses if an organization's volumes and images, with `more` images, are past its maxStorageGb. */
export async function requireStorage(
  { volumes, images }: Services,
  { org }: Steward,
  more: { name: string; id: string; sizeBytes: number }[] = [],
): Promise<void> {
  const { maxStorageGb } = org.limits;
  if (maxStorageGb === undefined) return;
  const kept = (await images.list(org.id)).filter(
    ({ published, name }) => !published && !more.some((each) => each.name === name),
  );
  const imageGb = new Map([...kept, ...more].map(({ id, sizeBytes }) => [id, sizeBytes / 2 ** 30])).values();
  const volumeGb = (await volumes.list(org.id)).flatMap(({ name, sizeGb }) => (name.startsWith(".") ? [] : sizeGb));
  if ([...imageGb, ...volumeGb].reduce((sum, each) => sum + each, 0) <= maxStorageGb) return;
  throw new ServiceError(
    "quota_exceeded",
    `Your organization may have ${maxStorageGb} GB of volumes and images. Delete some, or have maxStorageGb raised.`,
  );
}
