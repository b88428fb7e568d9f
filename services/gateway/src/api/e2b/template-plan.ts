import { z } from "@hono/zod-openapi";
import { BuildRequest } from "@kilnbox/api-schema/image";
import type { BuildPlan } from "@kilnbox/core/builds/builds";
import type { Tenant } from "@kilnbox/core/caller";
import { describeImage } from "@kilnbox/core/images";
import type { Build } from "@kilnbox/fleet";
import { BUILT_IN_IMAGES, LIMITS, Shape } from "@kilnbox/model";
import { parse } from "../../http/input.ts";
import { referenceFor, type TemplateServices } from "./template-lookup.ts";
import { type Base, dockerfileFor, Step } from "./template-steps.ts";

export type PlanServices = TemplateServices;

const E2B_BASE = /^e2bdev\/(base|code-interpreter|desktop)(:latest)?$/;

/** What the build was added with. */
const Added = z.object({ names: z.array(z.string()), size: Shape.pick({ cpu: true, memoryMb: true }).partial() });

const Template = z
  .strictObject({
    fromImage: z.string().nullish(),
    fromTemplate: z.string().nullish(),
    fromImageRegistry: z
      .discriminatedUnion(
        "type",
        [
          z.strictObject({ type: z.literal("registry"), username: z.string(), password: z.string() }),
          z.strictObject({ type: z.literal("gcp"), serviceAccountJson: z.string() }),
        ],
        "Kilnbox doesn't sign in to AWS. Give the user AWS, and the password from `aws ecr get-login-password`",
      )
      .nullish(),
    force: z.boolean().nullish(),
    steps: z.array(Step).max(1000).default([]),
    startCmd: z.string().nullish(),
    readyCmd: z.string().nullish(),
  })
  .refine(({ fromImage, fromTemplate }) => !fromImage !== !fromTemplate, "Give either fromImage or fromTemplate");
type Template = z.infer<typeof Template>;

async function baseOf(services: PlanServices, { org }: Tenant, { fromImage, fromTemplate }: Template): Promise<Base> {
  const template = fromTemplate ?? E2B_BASE.exec(fromImage ?? "")?.[1];
  if (!template) return { from: fromImage ?? "", provision: true };
  const name = await referenceFor(services, org.id, template);
  const { reference, config } = await describeImage(services, org.id, name);
  const user = BUILT_IN_IMAGES.includes(reference) ? undefined : config.user;
  return { from: `kilnbox.local/${name}`, provision: false, user };
}

function registriesOf({ fromImage, fromImageRegistry: login }: Template): object[] {
  if (!login) return [];
  const host = /^([^/]*[.:][^/]*)\//.exec(fromImage ?? "")?.[1] ?? "docker.io";
  const [username, password] =
    login.type === "gcp" ? ["_json_key", login.serviceAccountJson] : [login.username, login.password];
  return [{ host, username, password }];
}

/** Turns the steps of an E2B template into a build of a Dockerfile. */
export async function planTemplate(
  services: PlanServices,
  caller: Tenant,
  { id, name }: Build,
  added: unknown,
  json: unknown,
): Promise<BuildPlan> {
  const body = parse(Template, json, "field");
  const { steps, startCmd, readyCmd, force } = body;
  const asked = {
    name,
    dockerfile: dockerfileFor(await baseOf(services, caller, body), steps, id),
    cache: !force,
    registries: registriesOf(body),
    start:
      startCmd || readyCmd
        ? { cmd: startCmd || "true", readyCmd: readyCmd || undefined, timeoutMs: LIMITS.maxStartTimeoutMs }
        : undefined,
  };
  const request = parse(BuildRequest, asked, "field");
  const { names, size } = Added.parse(added);
  const uploads = [...new Set(steps.flatMap(({ filesHash }) => filesHash ?? []))];
  return { request: { ...request, builder: size }, uploads, tags: names.slice(1), size, imageId: id.slice(1) };
}
