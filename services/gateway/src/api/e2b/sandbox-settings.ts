import { z } from "@hono/zod-openapi";
import { Name } from "@kilnbox/api-schema/common";
import { Egress as OurEgress } from "@kilnbox/api-schema/settings";
import { ServiceError } from "@kilnbox/errors";
import {
  type AddressRule,
  formatRule,
  Isolation,
  isWeaker,
  LIMITS,
  parseAddressRule,
  parseRule,
  withoutRange,
} from "@kilnbox/model";
import { parse } from "../../http/input.ts";

const ALL_TRAFFIC = "0.0.0.0/0";
const TIER_LABEL = "kilnbox.isolation";
const ENCODED = "x--";

export const Seconds = z
  .int()
  .min(1)
  .max(LIMITS.maxTimerMs / 1000);

/** A field that may be there only if it says nothing. */
export const refused = (instead: string): z.ZodOptional<z.ZodUnknown> =>
  z
    .unknown()
    .refine(
      (value) => !value || (typeof value === "object" && Object.keys(value).length === 0),
      `Kilnbox doesn't have it. ${instead}`,
    )
    .optional();

export const Egress = z.strictObject({
  allowOut: z.array(z.string()).max(LIMITS.maxEgressRules).nullish(),
  denyOut: z.array(z.string()).max(LIMITS.maxEgressRules).nullish(),
  rules: refused("To add a header to requests, use its own secrets"),
  egressProxy: refused("Leave it out"),
  dnsServers: refused("The operator sets --nameserver"),
});

export const Network = Egress.extend({
  allowPublicTraffic: z.boolean().nullish(),
  maskRequestHost: z
    .string()
    .regex(/^([\w.:[\]-]|\$\{PORT\}){1,255}$/, "Give a host, such as localhost:3000")
    .nullish(),
  httpsPorts: refused("Serve plain HTTP in the sandbox"),
  exposeLocalhostPorts: z.literal(true, "Kilnbox always reaches ports on localhost. Leave it out").nullish(),
});

/** Our rules for E2B's, in which all is allowed that isn't denied, and an allow rule beats a deny rule. */
export function egressFrom(
  { allowOut, denyOut }: z.infer<typeof Egress>,
  internet: boolean | null | undefined,
): OurEgress {
  if (allowOut?.includes(ALL_TRAFFIC)) return { allow: null };
  if (internet === false || denyOut?.includes(ALL_TRAFFIC)) return { allow: allowOut ?? [] };
  if (!denyOut?.length) return { allow: null };
  const exceptions = (allowOut ?? []).map(parseRule);
  if (!exceptions.every((rule): rule is AddressRule => rule.kind === "range" && !rule.port))
    throw new ServiceError(
      "invalid_request",
      `allowOut may have names or ports only if denyOut has ${ALL_TRAFFIC}. Add that, or allow addresses.`,
    );
  const deny = exceptions.reduce(withoutRange, denyOut.map(parseAddressRule)).map(formatRule);
  return parse(OurEgress, { allow: null, deny }, "field");
}

export const networkView = ({ allow, deny }: OurEgress): object =>
  allow ? { allowOut: allow, denyOut: [ALL_TRAFFIC] } : { denyOut: deny };

export function tierFor(least: Isolation, metadata: Record<string, string>): Isolation {
  const tier = Isolation.safeParse(metadata[TIER_LABEL] ?? least).data;
  if (tier && !isWeaker(tier, least)) return tier;
  const allowed = Isolation.options.filter((each) => !isWeaker(each, least));
  throw new ServiceError(
    "invalid_request",
    `On this cluster, ${TIER_LABEL} may be ${allowed.join(" or ")}. Give one of those.`,
  );
}

const withKeys = (labels: Record<string, string>, change: (key: string) => string): Record<string, string> =>
  Object.fromEntries(Object.entries(labels).map(([key, value]) => [change(key), value]));

/** E2B takes any key. One that isn't a name of ours is spelt in a way that is. */
export const labelsFor = (metadata: Record<string, string>): Record<string, string> =>
  withKeys(metadata, (key) =>
    Name.safeParse(key).success && !key.startsWith(ENCODED) ? key : ENCODED + Buffer.from(key).toString("base64url"),
  );

export const metadataFor = (labels: Record<string, string>): Record<string, string> =>
  withKeys(labels, (key) =>
    key.startsWith(ENCODED) ? Buffer.from(key.slice(ENCODED.length), "base64url").toString() : key,
  );
