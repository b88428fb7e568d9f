import { createHash, randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { z } from "zod";
import { GUEST } from "../guest-client/guest-network.ts";
import type { Host } from "../host/host.ts";
import type { RunOptions } from "../host/launcher.ts";
import {
  addressOf,
  anchorLink,
  hostAddress,
  LAST_BLOCK,
  linkOf,
  linkPrefix,
  type SlotNumber,
  TAP,
  TAP_MAC,
} from "./addresses.ts";
import { dropTable, hostRules, ROUTER_RULES, tableName } from "./firewall.ts";
import { withoutLinkLocalAddress } from "./link-local.ts";

const FORWARDING = "/proc/sys/net/ipv4/ip_forward";

type Tools = Pick<Host, "assets" | "launcher">;

export interface Attachment {
  number: SlotNumber;
  pid: number;
  cgroup: string;
  /** A microVM's namespace is a router, with the guest behind a tap. A container is in its namespace itself. */
  router: boolean;
}

const macFrom = (bytes: Buffer): string => ["02", ...(bytes.toString("hex", 0, 5).match(/../g) ?? [])].join(":");

const Rules = z.object({ nftables: z.array(z.object({ rule: z.unknown().optional() })) });

async function linkNames(): Promise<string[]> {
  const table = await readFile("/proc/self/net/dev", "utf8");
  return [...table.matchAll(/^ *([^\s:]+):/gm)].map(([, name = ""]) => name);
}

/** A node's part of the host's network: a block of addresses, one firewall table, and a veth for each sandbox. */
export class Network {
  readonly #tools: Tools;
  readonly #nodeId: string;
  readonly #anchorMac: string;

  constructor(tools: Tools, nodeId: string) {
    this.#tools = tools;
    this.#nodeId = nodeId;
    this.#anchorMac = macFrom(createHash("sha256").update(nodeId).digest());
  }

  #ip(lines: string[], network?: RunOptions["network"]): Promise<string> {
    return this.#tools.launcher.run(this.#tools.assets.tool("ip", "-batch", "-"), {
      stdin: `${lines.join("\n")}\n`,
      network,
    });
  }

  #nft(stdin: string, network?: RunOptions["network"]): Promise<string> {
    return this.#tools.launcher.run(this.#tools.assets.tool("nft", "--file", "-"), { stdin, network });
  }

  async #list(what: string, network?: RunOptions["network"]): Promise<unknown> {
    return JSON.parse(
      await this.#tools.launcher.run(this.#tools.assets.tool("nft", "--json", `list ${what}`), { network }),
    );
  }

  /** Whether the kernel tracks a connection that matches. conntrack prints a line for each, which begins with its protocol's name and number. */
  async #tracks(filter: string[], network?: RunOptions["network"]): Promise<boolean> {
    const { assets, launcher } = this.#tools;
    return /^\w+ +\d+ /m.test(await launcher.run(assets.tool("conntrack", "--dump", ...filter), { network }));
  }

  /** The blocks that are taken, and which is ours. An anchor's MAC says whose it is from the moment that it exists. */
  async #blocks(): Promise<{ taken: number[]; own: number | undefined }> {
    const text = await this.#tools.launcher.run(
      this.#tools.assets.tool("ip", "-json", "-brief", "link", "show", "type", "bridge"),
    );
    const links = z
      .array(z.object({ ifname: z.string().default(""), address: z.string().default("") }))
      .parse(JSON.parse(text));
    const anchors = links.filter(({ ifname }) => /^kiln\d+$/.test(ifname));
    const blockOf = ({ ifname }: { ifname: string }): number => Number(ifname.slice("kiln".length));
    return {
      taken: anchors.map(blockOf),
      own: anchors.filter(({ address }) => address === this.#anchorMac).map(blockOf)[0],
    };
  }

  async ownBlock(): Promise<number | undefined> {
    return (await this.#blocks()).own;
  }

  /** Takes a block by making its anchor link, which only one node can do, or finds the one that it took before. */
  async takeBlock(): Promise<number> {
    const { taken, own } = await this.#blocks();
    if (own !== undefined) return own;
    for (let block = 1; block <= LAST_BLOCK; block++) {
      if (taken.includes(block)) continue;
      try {
        await this.#ip([`link add ${anchorLink(block)} address ${this.#anchorMac} type bridge`]);
        return block;
      } catch (error) {
        // Another node may have taken it just now.
        if (!(await linkNames()).includes(anchorLink(block))) throw error;
      }
    }
    throw new Error(`This host already has ${LAST_BLOCK} Kilnbox nodes. Stop a cluster with \`kilnbox down\`.`);
  }

  async open(block: number, allowPrivate: string[]): Promise<void> {
    await this.#nft(hostRules(this.#nodeId, block, allowPrivate));
    await this.#ip([
      `address replace ${hostAddress(block)}/32 dev ${anchorLink(block)}`,
      `link set ${anchorLink(block)} up`,
    ]);
    await this.turnOnForwarding();
  }

  /** Says whether it was off, as it is again once a host's sysctl.d that turns it off has been applied. */
  async turnOnForwarding(): Promise<boolean> {
    if ((await readFile(FORWARDING, "utf8")).trim() === "1") return false;
    await writeFile(FORWARDING, "1");
    return true;
  }

  /** False if the table is gone, as it is after a `flush ruleset` in someone else's firewall script. */
  firewallStands(): Promise<boolean> {
    return this.#list(`chain inet ${tableName(this.#nodeId)} refuse`).then(
      (listing) => Rules.parse(listing).nftables.some(({ rule }) => rule),
      () => false,
    );
  }

  async attach({ number, pid, cgroup, router }: Attachment): Promise<void> {
    const [link, address, host] = [linkOf(number), addressOf(number), hostAddress(number.block)];
    // The MAC is given, or udev would change it later, under the sandbox's ARP cache.
    await this.#ip(
      [
        `link add ${link} address ${macFrom(randomBytes(5))} type veth peer name eth0 netns /proc/self/fd/3`,
        `address add ${host} peer ${address}/32 dev ${link}`,
        `link set ${link} up`,
      ],
      { pid, cgroup, enter: false },
    );
    const inside = { pid, cgroup, enter: true };
    const uplink = [
      ...withoutLinkLocalAddress("eth0"),
      `address add ${address} peer ${host}/32 dev eth0`,
      "link set eth0 up",
      `route add default via ${host}`,
    ];
    const tap = [`link set ${TAP} address ${TAP_MAC} up`, `address add ${GUEST.gateway}/30 dev ${TAP}`];
    await Promise.all([
      this.#ip(router ? [...uplink, ...tap] : uplink, inside),
      router && this.#nft(ROUTER_RULES, inside),
    ]);
  }

  /** Runs nft in a sandbox's namespace. */
  nftInside(pid: number, cgroup: string, script: string): Promise<string> {
    return this.#nft(script, { pid, cgroup, enter: true });
  }

  /** What nft lists in a sandbox's namespace, as JSON. */
  listInside(pid: number, cgroup: string, what: string): Promise<unknown> {
    return this.#list(what, { pid, cgroup, enter: true });
  }

  /** Asks a routing namespace, which tracks all that it translates. */
  hasConnections(pid: number, cgroup: string): Promise<boolean> {
    return this.#tracks(["--proto", "tcp"], { pid, cgroup, enter: true });
  }

  async detach(number: SlotNumber): Promise<void> {
    const { assets, launcher } = this.#tools;
    await this.#deleteLink(linkOf(number));
    // Replies to this sandbox's connections must not reach the next one with its address. Deleting none would count as a failure.
    const filter = ["--src", addressOf(number)];
    if (await this.#tracks(filter)) await launcher.run(assets.tool("conntrack", "--delete", ...filter));
  }

  /** The kernel deletes a veth along with its peer's namespace, but in its own time, so it may or may not be there. */
  async #deleteLink(name: string): Promise<void> {
    await this.#ip([`link delete ${name}`]).catch(async (error: unknown) => {
      if ((await linkNames()).includes(name)) throw error;
    });
  }

  /** Removes all that the node has on the host. Its sandboxes must be dead first, since this takes their firewall away. */
  async close(): Promise<void> {
    const own = await this.ownBlock();
    if (own !== undefined) {
      const links = (await linkNames()).filter((name) => name.startsWith(linkPrefix(own)));
      for (const name of [...links, anchorLink(own)]) await this.#deleteLink(name);
    }
    await this.#nft(dropTable(this.#nodeId));
  }
}
