import { z } from "@hono/zod-openapi";
import { CreateRequest } from "@kilnbox/api-schema/settings";
import type { Tenant } from "@kilnbox/core/caller";
import { type CreateServices, createSandbox } from "@kilnbox/core/create-sandbox";
import { deadlineIn } from "@kilnbox/core/deadlines";
import { noSuchImage } from "@kilnbox/core/images";
import type { Entry } from "@kilnbox/directory";
import { BUILT_IN_IMAGES, type Isolation, isNodesOwn, isWeaker, TIERS } from "@kilnbox/model";
import { parse } from "../../http/input.ts";
import type { Services } from "../services.ts";
import { egressFrom, labelsFor, Network, refused, Seconds, tierFor } from "./sandbox-settings.ts";
import { referenceFor, type TemplateServices } from "./template-lookup.ts";

export const ID_VARIABLE = "E2B_SANDBOX_ID";

const Texts = z.record(z.string(), z.string());

export const NewSandbox = z.strictObject({
  templateID: z.string().min(1).max(255),
  timeout: Seconds.nullish(),
  metadata: Texts.nullish(),
  envVars: Texts.nullish(),
  cpuCount: z.number().nullish(),
  memoryMB: z.int().nullish(),
  allow_internet_access: z.boolean().nullish(),
  network: Network.nullish(),
  autoPause: z.boolean().nullish(),
  autoPauseMemory: z.boolean().nullish(),
  autoResume: z.strictObject({ enabled: z.boolean() }).nullish(),
  pausedRetentionSeconds: Seconds.nullish(),
  volumeMounts: z.array(z.strictObject({ name: z.string(), path: z.string() })).nullish(),
  secure: z.literal(true, "Every sandbox needs its token here. Leave it out").nullish(),
  mcp: refused("Run the servers in the sandbox with a command"),
  iam: refused("Use its own secrets"),
});

/** An image, or else a snapshot, which keeps its own tier if that is the stronger. */
async function resolveTemplate(
  services: TemplateServices & Pick<Services, "directory">,
  { org }: Tenant,
  template: string,
  isolation: Isolation,
): Promise<Partial<CreateRequest> & { isolation: Isolation }> {
  const [{ images, directory }, name] = [services, await referenceFor(services, org.id, template)];
  const image = isNodesOwn(name) ? undefined : await images.find(org.id, name);
  if (image || BUILT_IN_IMAGES.includes(name)) return { image: name, isolation, ...image?.config.size };
  const { id, source } = (await directory.snapshots.get(org.id, name))?.snapshot ?? {};
  if (!source) throw noSuchImage(template);
  return {
    fromSnapshot: id,
    isolation: isWeaker(isolation, source.shape.isolation) ? source.shape.isolation : isolation,
  };
}

export async function create(
  services: CreateServices & TemplateServices & Pick<Services, "settings">,
  caller: Tenant,
  body: z.infer<typeof NewSandbox>,
  defaultSeconds: number,
): Promise<Entry> {
  const [metadata, network, { e2bIsolation, e2bPorts }] = [body.metadata ?? {}, body.network ?? {}, services.settings];
  const template = await resolveTemplate(services, caller, body.templateID, tierFor(e2bIsolation, metadata));
  const egress = egressFrom(network, body.allow_internet_access);
  const request = {
    ...template,
    cpu: body.cpuCount ?? template.cpu,
    memoryMb: body.memoryMB ?? template.memoryMb,
    metadata: labelsFor(metadata),
    env: { E2B_SANDBOX: "true", ...body.envVars },
    egress: egress.allow || egress.deny || TIERS[template.isolation].network ? egress : undefined,
    volumes: body.volumeMounts ?? undefined,
    lifecycle: {
      idleTimeoutMs: null,
      onTimeout: body.autoPause ? "pause" : "kill",
      autoResume: body.autoResume?.enabled ?? false,
      pausedTtlMs: body.pausedRetentionSeconds ? 1000 * body.pausedRetentionSeconds : null,
    },
  };
  return createSandbox(services, caller, {
    ...parse(CreateRequest, request, "field"),
    deadline: deadlineIn(body.timeout ?? defaultSeconds, body.autoPauseMemory ?? true),
    ingress: {
      public: network.allowPublicTraffic ?? e2bPorts === "public",
      hostHeader: network.maskRequestHost ?? undefined,
    },
    idVariable: ID_VARIABLE,
  });
}
