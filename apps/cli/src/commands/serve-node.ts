import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type Command, InvalidArgumentError, Option } from "commander";
import { dataDirOption, httpOrigin, IMAGES, poolList, setting } from "../flags.ts";
import {
  DEFAULT_DISK_WRITE_LIMIT,
  DEFAULT_OVERCOMMIT,
  DEFAULT_POOL_SIZES,
  DEFAULT_QUEUE_TIMEOUT_MS,
  type NodeFlags,
  nodeOptions,
} from "../node-flags.ts";
import { requireFittingPrograms, vmmsIn, wantedRuntimes } from "../runtime-flags.ts";
import { outbound, portOption, runsService } from "./service.ts";

interface Flags extends NodeFlags {
  dataDir: string;
  listen?: string;
  port: number;
  org?: string;
  joinUrl?: string;
  joinToken?: string;
  unsafeWithoutFencing?: boolean;
}

export const nodeDirOption = (): Option => dataDirOption().default("/var/lib/kilnbox-node");

function orgId(text: string): string {
  if (/^[a-z0-9]{1,40}$/.test(text)) return text;
  throw new InvalidArgumentError("Give the organization's id, as `kilnbox org ls` shows it.");
}

/** Many small writes can saturate a disk too, so each counts as at least 32 KB. */
const writeLimitOf = (mbPerSecond: number): { bytesPerSecond: number; operationsPerSecond: number } | undefined =>
  mbPerSecond > 0 ? { bytesPerSecond: mbPerSecond * 2 ** 20, operationsPerSecond: mbPerSecond * 32 } : undefined;

/** This host's address on the way to another. Connecting a datagram socket sends nothing. */
async function addressTowards(url: string): Promise<string> {
  const host = new URL(url).hostname.replace(/[[\]]/g, "");
  const socket = createSocket(host.includes(":") ? "udp6" : "udp4");
  try {
    socket.connect(9, host);
    await once(socket, "connect");
    return socket.address().address;
  } catch (cause) {
    throw new Error(`There is no route to ${host}. Check the URL, or give --listen this host's address.`, { cause });
  } finally {
    socket.close();
  }
}

/** `serve node`, and `node join`, which takes the URL and the token as its arguments. */
export function runsNode(command: Command): void {
  const options = [
    setting("--join-url <url>", "a gateway's, until the node has joined").argParser(httpOrigin),
    setting("--join-token <token>", "from `kilnbox node token`; with another than the last, the node joins again"),
    setting("--listen <address>", "the address at which gateways reach it (default: its own on the way to them)"),
    portOption(0),
    nodeDirOption(),
    setting("--org <id>", "serve this organization only, and run its shared tier").argParser(orgId),
    new Option("--unsafe-without-fencing").hideHelp(),
    ...nodeOptions("kvm"),
  ];
  runsService<Flags>(command, "node", options, async (flags, log, [given, token = flags.joinToken]) => {
    const url = given ? httpOrigin(given) : flags.joinUrl;
    const { sharesHostKernel } = await import("../pool-tiers.ts");
    if (sharesHostKernel(flags.pool) && !flags.org)
      throw new Error("A node that serves every organization runs no containers. Drop the shared pool, or give --org.");
    requireFittingPrograms(flags);
    if (token && !url) throw new Error("A join token needs the gateway's URL. Give --join-url.");
    const [{ startNode }, { provideAssets, provideImage, provideRunsc }] = await Promise.all([
      import("@kilnbox/node-agent"),
      import("../setup.ts"),
    ]);
    const { cpu, memory, disk } = { ...DEFAULT_OVERCOMMIT, ...flags.overcommit };
    const assets = await provideAssets();
    const config = {
      dataDir: flags.dataDir,
      assets,
      images: new Map(
        IMAGES.map((name) => [name, async () => (name === "base" ? assets.dirs.baseImageDir : provideImage(name))]),
      ),
      invitation: url && token ? { url, token } : undefined,
      listen: { port: flags.port, hostFor: async (towards: string) => flags.listen ?? addressTowards(towards) },
      orgId: flags.org,
      region: flags.region,
      labels: flags.label ?? {},
      acceleration: flags.acceleration,
      runtimes: wantedRuntimes(flags),
      runsc: flags.runsc ? { path: flags.runsc } : { build: provideRunsc },
      vmms: vmmsIn(flags),
      allowNestedVirtualization: flags.allowNestedVirtualization === true,
      pools: poolList(flags.pool),
      poolSizes: flags.poolSizes ?? DEFAULT_POOL_SIZES,
      queueTimeoutMs: flags.queueTimeout ?? DEFAULT_QUEUE_TIMEOUT_MS,
      writeLimit: writeLimitOf(flags.diskWriteLimit ?? DEFAULT_DISK_WRITE_LIMIT),
      withoutFencing: flags.unsafeWithoutFencing === true,
      overcommit: { cpu, memoryMb: memory, diskGb: disk },
      ...outbound(flags),
    };
    return startNode(config, log);
  });
}
