import { LIMITS, parseRule, type SandboxSpec } from "@kilnbox/model";
import { z } from "zod";
import { NAMESERVER } from "../../guest-client/guest-network.ts";
import { SYNTHETIC_RANGE } from "../addresses.ts";
import type { Refusal } from "./refusals.ts";

const TABLE = "inet kilnbox_egress";
const REMEMBER_SECONDS = 86_400;

/**
 * A sandbox's rules, as one transaction for its own network namespace. Nothing in a sandbox has power over that, and there
 * they outlast the agent and another program's flush of the host's tables. No packet passes for belonging to a connection
 * that was allowed once.
 */
export function egressScript(egress: SandboxSpec["egress"]): string {
  const denies = Boolean(egress?.deny.length);
  const ranges = ((denies ? egress?.deny : egress?.allow) ?? []).map(parseRule).filter((rule) => rule.kind === "range");
  const decide = (address: string, port: string, refusal: string): string[] => [
    `ip ${address} ${NAMESERVER} meta l4proto { tcp, udp } th ${port} 53 accept`,
    `ip ${address} ${SYNTHETIC_RANGE} meta l4proto tcp accept`,
    ...ranges.map(
      (rule) =>
        `ip ${address} ${rule.address}/${rule.bits} ${rule.port ? `meta l4proto { tcp, udp } th ${port} ${rule.port} ` : ""}${denies ? refusal : "accept"}`,
    ),
    denies ? "accept" : refusal,
  ];
  const chains = {
    refusing: [
      "meta l4proto { tcp, udp } update @refused { ip daddr . meta l4proto . th dport }",
      "meta l4proto != { tcp, udp } update @refused_others { ip daddr . meta l4proto }",
      "meta l4proto tcp reject with tcp reset",
      "reject with icmpx type admin-prohibited",
    ],
    // Dropping all the rest of a download would leave its reader waiting. A little gets in, and acknowledging that ends it.
    dropping: [
      "icmp type destination-unreachable accept",
      "add @ending { ip saddr . tcp sport . tcp dport quota until 128 kbytes } accept",
      "drop",
    ],
    leaving: decide("daddr", "dport", "goto refusing"),
    arriving: decide("saddr", "sport", "goto dropping"),
    // A microVM's packets are forwarded, and a container's, or a VMM's own, are output.
    forward: ['oifname "eth0" goto leaving'],
    output: ['oifname "eth0" goto leaving'],
    prerouting: ['iifname "eth0" goto arriving'],
  };
  const memory = `flags dynamic, timeout; timeout ${REMEMBER_SECONDS}s; size ${LIMITS.maxRefusals / 2};`;
  const hook = (name: string): string =>
    ["forward", "output", "prerouting"].includes(name) ? `{ type filter hook ${name} priority filter; }` : "";
  return [
    `add table ${TABLE}`,
    `add set ${TABLE} refused { type ipv4_addr . inet_proto . inet_service; ${memory} }`,
    `add set ${TABLE} refused_others { type ipv4_addr . inet_proto; ${memory} }`,
    `add set ${TABLE} ending { type ipv4_addr . inet_service . inet_service; flags dynamic; size 4096; }`,
    `flush set ${TABLE} ending`,
    ...Object.entries(chains).flatMap(([name, lines]) => [
      `add chain ${TABLE} ${name} ${hook(name)}`,
      `flush chain ${TABLE} ${name}`,
      ...(egress ? lines : []).map((line) => `add rule ${TABLE} ${name} ${line}`),
    ]),
    "",
  ].join("\n");
}

/** nft can list only one set in a run. */
export const REFUSED_SETS = [`set ${TABLE} refused`, `set ${TABLE} refused_others`];

/** A protocol that has no name is a number. `expires` is in whole seconds. */
const Element = z.object({
  val: z.object({ concat: z.tuple([z.string(), z.coerce.string()], z.coerce.number()) }),
  expires: z.number().default(0),
});
const Listing = z.object({
  nftables: z.array(z.object({ set: z.object({ elem: z.array(z.object({ elem: Element })).default([]) }).optional() })),
});

export function refusalsIn(listing: unknown, nowMs: number): Refusal[] {
  const elements = Listing.parse(listing).nftables.flatMap(({ set }) => set?.elem ?? []);
  return elements.map(({ elem: { val, expires } }) => {
    const [target, protocol, port] = val.concat;
    // Of the second in which it came, the end.
    const atMs = nowMs - 1000 * Math.max(0, REMEMBER_SECONDS - 1 - expires);
    return { protocol, target, port, reason: "address_not_allowed", atMs };
  });
}
