import { z } from "zod";
import type { Qmp } from "./qmp.ts";

const Stats = z.object({
  "node-name": z.string().optional(),
  qdev: z.string().optional(),
  get backing() {
    return Stats.optional();
  },
});

const Graph = z.object({
  nodes: z.array(z.object({ id: z.number(), type: z.string(), name: z.string() })),
  edges: z.array(z.object({ parent: z.number(), child: z.number() })),
});

/** The names of the block nodes that make up one of QEMU's disks. */
export async function nodesUnderDevice(qmp: Qmp, device: string): Promise<Set<string | undefined>> {
  const devices = z.array(Stats).parse(await qmp.execute("query-blockstats"));
  const used = new Set<string | undefined>();
  for (let node = devices.find(({ qdev }) => qdev?.split("/").includes(device)); node; node = node.backing)
    used.add(node["node-name"]);
  return used;
}

/** The same for the storage daemon, which has no devices. No other command of its says what is below a node. */
export async function nodesUnderExport(qmp: Qmp, top: string): Promise<Set<string | undefined>> {
  const { nodes, edges } = Graph.parse(await qmp.execute("x-debug-query-block-graph"));
  const reached = new Set(nodes.flatMap(({ id, type, name }) => (type === "block-driver" && name === top ? id : [])));
  for (const id of reached) for (const { parent, child } of edges) if (parent === id) reached.add(child);
  return new Set(nodes.flatMap(({ id, name }) => (reached.has(id) ? name : [])));
}
