import { ServiceError } from "@kilnbox/errors";
import {
  checksumOf,
  DEFAULTS,
  type EventType,
  type Membership,
  newId,
  type SandboxReport,
  SandboxSpec,
  SIMULATED_IMAGE,
} from "@kilnbox/model";
import type { SandboxRef } from "@kilnbox/proto";
import { continueTrace, type Logger, type Trace } from "@kilnbox/telemetry";
import { Bus, type NodeHandlers, serveNode } from "@kilnbox/transport";
import { SimulatedUsage } from "./usage.ts";

const { cpu, memoryMb, diskGb } = DEFAULTS;
const SHAPE = { image: SIMULATED_IMAGE, isolation: "dedicated", cpu, memoryMb, diskGb } as const;
const [ROOM, WARM_INSTANCES] = [2000, 50];

export interface SimulatedNodeOptions {
  host: string;
  /** What it has from the start. */
  resident: { orgId: string; count: number };
  usage: boolean;
  log: Logger;
}

/** What `node -v` and `echo` would print. */
function outputOf([program, ...args]: string[]): string {
  if (program === "echo") return `${args.join(" ")}\n`;
  if (program === "node" && args.join() === "-v") return "v0.0.0-simulated\n";
  throw new ServiceError("unsupported", "A simulated sandbox answers only `node -v` and `echo`, given as argv.");
}

/** Speaks a node's gRPC and NATS, with a certificate and a connection of its own. Its sandboxes are only records. */
export class SimulatedNode {
  readonly id: string;
  readonly #bus: Bus;
  readonly #usage: SimulatedUsage | undefined;
  readonly #sandboxes = new Map<string, SandboxReport>();
  #stop = (): void => {};

  private constructor(id: string, bus: Bus, usage: boolean) {
    this.id = id;
    this.#bus = bus;
    this.#usage = usage ? new SimulatedUsage(id, bus.ledger) : undefined;
  }

  static async start(
    { nodeId, nats, tls }: Membership,
    { host, resident, usage, log }: SimulatedNodeOptions,
  ): Promise<SimulatedNode> {
    const bus = await Bus.connect({ ...nats, nodeId }, log);
    const node = new SimulatedNode(nodeId, bus, usage);
    const rest = {
      orgId: resident.orgId,
      shape: SHAPE,
      metadata: {},
      lifecycle: { onTimeout: "pause", autoResume: true },
    };
    for (let made = 0; made < resident.count; made++)
      node.#become(
        SandboxSpec.parse({ ...rest, id: newId("s"), createdAtMs: Date.now(), secrets: [], publicPorts: [] }),
        "sandbox.created",
      );
    const server = await serveNode(node.#handlers(), { host, port: 0 }, tls, log);
    const report = {
      nodeId,
      incarnation: newId("i"),
      address: server.address,
      acceleration: "emulated",
      labels: { simulated: "true" },
      capacity: { cpu: ROOM * cpu, memoryMb: ROOM * memoryMb, diskGb: ROOM * diskGb },
      images: [SIMULATED_IMAGE],
      cached: [SIMULATED_IMAGE],
      machine: "simulated",
      runtimes: [],
      templateBlobs: true,
      memoryPressure: 0,
      pools: [{ shape: SHAPE, target: WARM_INSTANCES, ready: WARM_INSTANCES }],
    };
    let beats = 0;
    const timer = setInterval(() => {
      bus.publishHeartbeat({ ...report, checksum: checksumOf([...node.#sandboxes.values()], []) });
      if (beats++ % 2 === 0) bus.ask(nodeId, "orders", { wiped: false, erased: [] }).catch(() => {});
      node.#usage?.tick().catch(() => {});
    }, 1000);
    node.#stop = () => {
      clearInterval(timer);
      server.close();
    };
    return node;
  }

  close(): Promise<void> {
    this.#stop();
    return this.#bus.close();
  }

  #become(spec: SandboxSpec, type: EventType, trace?: Trace): SandboxReport {
    const revision = Math.max(Date.now(), 1 + (this.#sandboxes.get(spec.id)?.status.revision ?? 0));
    const state =
      type === "sandbox.paused"
        ? ({ state: "paused", pausedAtMs: Date.now() } as const)
        : ({ state: "running" } as const);
    const report = { spec, status: { ...state, revision, start: "pool", acceleration: "emulated", epoch: 0 } as const };
    const status = type === "sandbox.killed" ? { state: "killed", reason: "It was deleted." } : report.status;
    if (type === "sandbox.killed") this.#sandboxes.delete(spec.id);
    else this.#sandboxes.set(spec.id, report);
    this.#usage?.note(spec, type);
    if (trace) this.#bus.publishEvent({ nodeId: this.id, spec, status, atMs: Date.now() }, trace);
    return report;
  }

  #find(ref: SandboxRef | undefined, state?: "running" | "paused", trace = continueTrace()): SandboxReport {
    const report = this.#sandboxes.get(ref?.id ?? "");
    if (!report) throw new ServiceError("not_running", `Sandbox ${ref?.id} has ended. Create a new one.`);
    if ((state ?? report.status.state) === report.status.state) return report;
    return this.#become(report.spec, state === "paused" ? "sandbox.paused" : "sandbox.resumed", trace);
  }

  #handlers(): Partial<NodeHandlers> {
    const sandboxes = this.#sandboxes;
    const remove = (id = "", trace: Trace): boolean => {
      const spec = sandboxes.get(id)?.spec;
      return spec !== undefined && Boolean(this.#become(spec, "sandbox.killed", trace));
    };
    return {
      createSandbox: async ({ spec }, { trace }) => ({
        status: (sandboxes.get(spec?.id ?? "") ?? this.#become(SandboxSpec.parse(spec), "sandbox.created", trace))
          .status,
      }),
      deleteSandbox: async ({ sandbox }, { trace }) => ({ absent: !remove(sandbox?.id, trace) }),
      evict: async ({ id }, { trace }) => {
        remove(id, trace);
        return {};
      },
      getSandbox: async ({ sandbox }) => ({ report: this.#find(sandbox) }),
      pauseSandbox: async ({ sandbox }, { trace }) => ({ report: this.#find(sandbox, "paused", trace) }),
      resumeSandbox: async ({ sandbox }, { trace }) => ({ report: this.#find(sandbox, "running", trace) }),
      exec: async ({ sandbox, command }, { trace }) => {
        this.#find(sandbox, "running", trace);
        return { exit: {}, stdout: Buffer.from(outputOf(command?.argv ?? [])) };
      },
      async *listSandboxes() {
        yield* sandboxes.values();
      },
      async *listSnapshots() {},
    };
  }
}
