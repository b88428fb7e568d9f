import { z } from "@hono/zod-openapi";
import { Organization, organizationView } from "@kilnbox/api-schema/organization";
import { Authority, authorityOf } from "@kilnbox/api-schema/sandbox";
import {
  BUILT_IN_IMAGES,
  DEFAULTS,
  type Isolation,
  LIMITS,
  type NodeReport,
  RuntimeName,
  runtimeFor,
  runtimesOf,
  TIERS,
  VERSION,
} from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

const Info = z.object({
  version: z.string(),
  organization: Organization,
  key: z.object({ id: z.string(), scopes: z.array(z.string()).nullable() }),
  limits: z.record(z.string(), z.number()),
  defaults: z.record(z.string(), z.union([z.string(), z.number()])),
  runtimes: z.array(RuntimeName).meta({ description: "Those that some node offers to your organization." }),
  images: z.array(z.string()).meta({ description: "The built-in images that some node has for your organization." }),
  authority: z
    .object({ shared: Authority, dedicated: Authority, hardened: Authority })
    .nullable()
    .meta({ description: "The least that each tier would get. Null while no node serves your organization." }),
});

const WEAKEST_FIRST = ["emulated", "native", "kvm"];

/** A tier that no node serves is strengthened, as placement would do. */
function leastFor(asked: Isolation, nodes: NodeReport[]): z.infer<typeof Authority> {
  const tier = nodes.some((node) => runtimeFor(node, asked)) ? asked : TIERS[asked].withOwnKernel;
  const offered = nodes.flatMap((node) => runtimeFor(node, tier) ?? []);
  const [weakest] = WEAKEST_FIRST.flatMap((kind) => offered.filter(({ acceleration }) => acceleration === kind));
  return authorityOf(tier, weakest ?? { name: TIERS[tier].runtimes[0], acceleration: "emulated" });
}

export function infoRoutes(routes: Routes, { directory }: Pick<Services, "directory">): void {
  routes.tenant(
    {
      id: "getInfo",
      scope: "any",
      method: "get",
      path: "/v1/info",
      summary: "Describe the cluster",
      status: 200,
      answer: Info,
    },
    async ({ org, key }) => {
      const nodes = (await directory.nodes.list())
        .map(({ report }) => report)
        .filter(({ orgId }) => !orgId || orgId === org.id);
      return {
        version: VERSION,
        organization: organizationView(org),
        key: { id: key.id, scopes: key.scopes },
        limits: LIMITS,
        defaults: DEFAULTS,
        runtimes: [...new Set(nodes.flatMap(runtimesOf).map(({ name }) => name))],
        images: BUILT_IN_IMAGES.filter(
          (name) => name !== "builder" && nodes.some(({ images }) => images.includes(name)),
        ),
        authority:
          nodes.length > 0
            ? {
                shared: leastFor("shared", nodes),
                dedicated: leastFor("dedicated", nodes),
                hardened: leastFor("hardened", nodes),
              }
            : null,
      };
    },
  );
}
