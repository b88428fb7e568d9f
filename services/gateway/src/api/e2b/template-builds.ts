import { randomUUID } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { Offset } from "@kilnbox/api-schema/common";
import { ImageName } from "@kilnbox/api-schema/image";
import { addBuild, type BuildServices, beginBuild, findBuild, readBuildLog } from "@kilnbox/core/builds/builds";
import { describeFailure } from "@kilnbox/core/builds/step-failed";
import { stageSignedUpload } from "@kilnbox/core/builds/uploads";
import { ServiceError } from "@kilnbox/errors";
import type { Build } from "@kilnbox/fleet";
import { imageIdIn, Shape } from "@kilnbox/model";
import { readToken, writeToken } from "../../auth/tokens.ts";
import { chunksOf, parse, readJsonBody } from "../../http/input.ts";
import type { Origins } from "../../http/origins.ts";
import type { Routes } from "../../http/routes.ts";
import { CONTROL, control } from "./control.ts";
import { refused } from "./sandbox-settings.ts";
import { digitsOf } from "./template-lookup.ts";
import { namesFor, tagOf } from "./template-names.ts";
import { type PlanServices, planTemplate } from "./template-plan.ts";
import { FilesHash, stepAt } from "./template-steps.ts";

const STATUS = { waiting: "waiting", building: "building", succeeded: "ready", failed: "error" };

const fixedSize = refused("A sandbox keeps its size");
const NewTemplate = z.strictObject({
  name: z.string(),
  tags: z.array(z.string()).max(32).nullish(),
  cpuCount: Shape.shape.cpu.nullish(),
  memoryMB: Shape.shape.memoryMb.nullish(),
  minFreeDiskMb: z.int().max(16_384, "Every sandbox has a disk of 20 GB. Ask for 16384 or less").nullish(),
  maxCpuCount: fixedSize,
  maxMemoryMB: fixedSize,
});

const buildIdOf = (uuid: string): string => (digitsOf(uuid).length === 32 ? `b${digitsOf(uuid)}` : "");

function reasonOf({ error, line, output }: Build): object | undefined {
  if (!error || !line) return error ? { message: error } : undefined;
  const step = stepAt(line);
  return {
    message: output === undefined ? error : describeFailure(step ? `Step ${step}` : "The base image", output),
    step: step ? String(step) : "base",
  };
}

export function templateBuildRoutes(
  routes: Routes,
  services: BuildServices & PlanServices & { origins: Origins },
): void {
  const one = "/templates/{template}/builds/{buildId}";
  const uploadToken = (place: string): string => writeToken("upload", { subject: place }, services.settings.secretKey);

  control(
    routes,
    { id: "createBuild", method: "post", path: "/v3/templates", body: NewTemplate, status: 202 },
    async (caller, { body }) => {
      const { names } = parse(
        z.object({ names: z.array(ImageName) }),
        { names: namesFor(body.name, body.tags ?? []) },
        "field",
      );
      const [[name = ""], buildID] = [names, randomUUID()];
      const recorded = { name, names, size: { cpu: body.cpuCount ?? undefined, memoryMb: body.memoryMB ?? undefined } };
      const { id } = await addBuild(services, caller, recorded, buildIdOf(buildID));
      const plain = name.replace(/:.*/, "");
      return {
        id,
        templateID: `${plain}@${digitsOf(buildID)}`,
        buildID,
        public: false,
        names: [plain],
        aliases: [plain],
        tags: names.map(tagOf),
      };
    },
  );

  control(
    routes,
    { id: "signUpload", method: "get", path: "/templates/{template}/files/{hash}", status: 201 },
    async (caller, { param, http }) => {
      const { id } = await findBuild(services, caller, `b${imageIdIn(param("template"))}`);
      const place = `${id}/${parse(FilesHash, param("hash"), "parameter")}`;
      return {
        present: false,
        url: `${services.origins.api(http.env.incoming)}/template-uploads/${place}/${uploadToken(place)}`,
      };
    },
  );

  routes.open(
    {
      id: "uploadToBuild",
      method: "put",
      path: "/template-uploads/{buildId}/{hash}/{token}",
      summary: "",
      compatibility: CONTROL,
      status: 204,
    },
    async ({ param, http }) => {
      if (!readToken("upload", param("token"), services.settings.secretKey, `${param("buildId")}/${param("hash")}`))
        throw new ServiceError("unauthenticated", "This upload's URL is cut short or altered. Ask for it again.");
      await stageSignedUpload(services, param("buildId"), param("hash"), chunksOf(http.env.incoming));
    },
  );

  control(
    routes,
    { id: "beginBuild", method: "post", path: `/v2${one}`, status: 202 },
    async (caller, { param, http }) => {
      const build = await findBuild(services, caller, buildIdOf(param("buildId")));
      const json = await readJsonBody(http.env.incoming, services.buffers.counterFor(caller.org.id));
      await beginBuild(services, caller, build, (added) => planTemplate(services, caller, build, added, json));
      return {};
    },
  );

  const query = z.strictObject({ logsOffset: Offset.default(0), limit: Offset.default(100) });
  control(
    routes,
    { id: "getBuild", scope: "sandboxes:read", method: "get", path: `${one}/status`, query, status: 200 },
    async (caller, { param, query }) => {
      const { build, ...log } = await readBuildLog(services, caller, buildIdOf(param("buildId")), query.logsOffset);
      const pieces = log.pieces.slice(0, query.limit);
      return {
        templateID: param("template"),
        buildID: param("buildId"),
        status: STATUS[build.state],
        logs: pieces.map(({ text }) => text.trimEnd()),
        logEntries: pieces.map(({ atMs, text }) => ({
          timestamp: new Date(atMs),
          level: "info",
          message: text.trimEnd(),
        })),
        reason: reasonOf(build),
      };
    },
  );
}
