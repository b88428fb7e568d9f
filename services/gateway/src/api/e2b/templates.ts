import { z } from "@hono/zod-openapi";
import { ImageName } from "@kilnbox/api-schema/image";
import type { Tenant } from "@kilnbox/core/caller";
import { findSnapshot } from "@kilnbox/core/find-snapshot";
import { findImage, noSuchImage, tagImage } from "@kilnbox/core/images";
import { deleteSnapshot, type SnapshotServices } from "@kilnbox/core/snapshots";
import { BUILT_IN_IMAGES, isNodesOwn } from "@kilnbox/model";
import { parse } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";
import { control } from "./control.ts";
import {
  listTemplateNames,
  referenceFor,
  type TemplateName,
  type TemplateServices,
  uuidOf,
} from "./template-lookup.ts";
import { imageNameFor, namesFor, tagOf } from "./template-names.ts";

const Tags = z.array(z.string()).min(1).max(32);

const withoutTag = (template: string): string => imageNameFor(template).replace(/:.*/, "");

/** Templates' names and tags. */
export function templateRoutes(
  routes: Routes,
  services: SnapshotServices & TemplateServices & Pick<Services, "db">,
): void {
  const [{ images }, scope] = [services, "sandboxes:read" as const];

  /** With whichever tags it has, unless one is named. */
  async function imagesOf({ org }: Tenant, template: string): Promise<TemplateName[]> {
    const exact = template.includes(":");
    return (await listTemplateNames(services, org.id)).filter(
      ({ name }) => (exact ? name : withoutTag(name)) === imageNameFor(template),
    );
  }

  control(
    routes,
    { id: "getImage", scope, method: "get", path: "/templates/aliases/{alias}", status: 200 },
    async (caller, { param }) => {
      const name = imageNameFor(param("alias"));
      const [image] = isNodesOwn(name) ? [] : await imagesOf(caller, param("alias"));
      if (image) return { templateID: withoutTag(name), public: image.published };
      if (BUILT_IN_IMAGES.includes(name)) return { templateID: name, public: true };
      return { templateID: (await findSnapshot(services, caller, name)).snapshot.id, public: false };
    },
  );

  control(
    routes,
    {
      id: "tagImage",
      method: "post",
      path: "/templates/tags",
      body: z.strictObject({ target: z.string(), tags: Tags }),
      status: 201,
    },
    async ({ org }, { body }) => {
      const image = await findImage(services, org.id, await referenceFor(services, org.id, body.target));
      const names = parse(z.array(ImageName), namesFor(withoutTag(body.target), body.tags), "field");
      await tagImage(services, org, names, image);
      return { id: image.id, buildID: uuidOf(image.id), tags: body.tags };
    },
  );

  control(
    routes,
    {
      id: "deleteImage",
      method: "delete",
      path: "/templates/tags",
      body: z.strictObject({ name: z.string(), tags: Tags }),
      status: 204,
    },
    async (caller, { body, call }) => {
      call.target = body.name;
      if ((await imagesOf(caller, withoutTag(body.name))).length === 0) throw noSuchImage(body.name);
      for (const name of namesFor(withoutTag(body.name), body.tags)) await images.unname(caller.org.id, name);
    },
  );

  control(
    routes,
    { id: "listImages", scope, method: "get", path: "/templates/{template}/tags", status: 200 },
    async (caller, { param }) => {
      const found = await imagesOf(caller, withoutTag(param("template")));
      if (found.length === 0) throw noSuchImage(param("template"));
      return found.map((image) => ({
        tag: tagOf(image.name),
        buildID: uuidOf(image.id),
        createdAt: new Date(image.createdAtMs),
      }));
    },
  );

  control(
    routes,
    { id: "deleteTemplate", method: "delete", path: "/templates/{template}", status: 204 },
    async (caller, { param }) => {
      const own = (await imagesOf(caller, param("template"))).filter(({ published }) => !published);
      for (const { name } of own) await images.unname(caller.org.id, name);
      if (own.length > 0) return;
      await deleteSnapshot(
        services,
        caller,
        (await findSnapshot(services, caller, imageNameFor(param("template")))).snapshot.id,
      );
    },
  );
}
