import { BuildJob } from "@kilnbox/core/builds/job";
import { ServiceError } from "@kilnbox/errors";
import type { Fleet, ImageRecord } from "@kilnbox/fleet";
import { imageNameFor } from "./template-names.ts";

export type TemplateServices = Pick<Fleet, "images" | "builds" | "buildJobs">;

const BY_BUILD = /^([^:]*):([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/;

/** E2B's id for a build is a UUID. Its digits are the id of the image, and with a letter that of our build. */
export const digitsOf = (uuid: string): string => uuid.replaceAll("-", "");
export const uuidOf = (digits: string): string => digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

/** A name that an image has, or that a build under way is to give one. */
export type TemplateName = Pick<ImageRecord, "id" | "name" | "published" | "createdAtMs">;

/** Those of images come first. */
export async function listTemplateNames(services: TemplateServices, orgId: string): Promise<TemplateName[]> {
  // The builds are read first, so that one which succeeds meanwhile is found among the images.
  const coming: TemplateName[] = [];
  for (const { id, createdAtMs } of await services.builds.list(orgId, ["building"])) {
    const job = BuildJob.safeParse((await services.buildJobs.get(id))?.job).data;
    const imageId = job?.imageId;
    for (const name of imageId ? [job.request.name, ...(job.tags ?? [])] : [])
      coming.push({ id: imageId ?? "", name, published: false, createdAtMs });
  }
  const all = [...(await services.images.list(orgId)), ...coming];
  return all.filter(({ name }, at) => all.findIndex((each) => each.name === name) === at);
}

/** The image's name for a template. For NAME:BUILD, that is NAME@ID. */
export async function referenceFor(services: TemplateServices, orgId: string, template: string): Promise<string> {
  const [, name, uuid] = BY_BUILD.exec(template) ?? [];
  if (!name || !uuid) return imageNameFor(template);
  // A build that had to start again gives its image another id.
  const { imageId = digitsOf(uuid) } = (await services.builds.get(`b${digitsOf(uuid)}`)) ?? {};
  const reference = `${imageNameFor(name)}@${imageId}`;
  if (await services.images.find(orgId, reference)) return reference;
  // Harbor waits for the build when it reads "does not exist".
  throw new ServiceError(
    "image_not_found",
    `The build ${uuid} does not exist for the template ${JSON.stringify(name)}. It may still be under way, or have failed or been replaced. Read its status.`,
  );
}
