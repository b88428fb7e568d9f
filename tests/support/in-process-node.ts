// A node agent with in-process runtimes. Its journal, saved states, usage and state machine are the real ones, in a temporary
// folder. Its cgroups, links and helper programs are objects. Any step that touches the host can be made to fail, or to be the
// agent's last.
import { hash } from "node:crypto";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { firstReleaseRuntime } from "@kilnbox/model";
import { continueTrace } from "@kilnbox/telemetry";
import { Cache } from "../../node-agent/src/host/cache.ts";
import { DiskSpace } from "../../node-agent/src/host/disk-space.ts";
import { Pins } from "../../node-agent/src/host/pins.ts";
import { Images } from "../../node-agent/src/images/images.ts";
import { StartQueue } from "../../node-agent/src/instances/start-queue.ts";
import { SlotNumbers } from "../../node-agent/src/network/addresses.ts";
import { EgressPolicies } from "../../node-agent/src/network/egress/policies.ts";
import { InProcessRuntime } from "../../node-agent/src/runtimes/in-process/in-process-runtime.ts";
import { capabilitiesOf, REGISTERED_RUNTIMES } from "../../node-agent/src/runtimes/registry.ts";
import { Runtimes } from "../../node-agent/src/runtimes/runtimes.ts";
import { enter } from "../../node-agent/src/sandboxes/enter.ts";
import { recover, recoverUsage } from "../../node-agent/src/sandboxes/recover.ts";
import { takeOver } from "../../node-agent/src/sandboxes/take-over.ts";
import { Admission } from "../../node-agent/src/slots/admission.ts";
import { Slots } from "../../node-agent/src/slots/slots.ts";
import { Journal } from "../../node-agent/src/storage/journal.ts";
import { LocalStates } from "../../node-agent/src/storage/saved-states.ts";
import { mark, marksOf, specOf } from "./guest-marks.ts";
import { InProcessStore } from "./in-process-store.ts";

const BLOCK = 1;
const log = { info() {}, warn() {}, error() {} };
const trace = continueTrace();

/** The commands of the jail that saved states use. */
const launcher = {
  async run([, command, path, target]) {
    return command === "copy" ? copyFileSync(path, target) : hash("sha256", readFileSync(path));
  },
};

/** One agent's steps. After a crash, none of them ever begins. */
class Steps {
  wasHit = false;
  #fault;
  #dead = false;
  #underWay = new Set();

  /** The `step`th from now, or the first whose name has `match`, fails or is where the agent dies. Settles if it does. */
  plan(fault) {
    this.wasHit = false;
    return new Promise((hit) => {
      this.#fault = fault && { ...fault, hit };
    });
  }

  async die() {
    this.#dead = true;
    await Promise.allSettled(this.#underWay);
  }

  watch(object, label, names) {
    for (const name of names) {
      const original = object[name].bind(object);
      object[name] = (...args) => this.#take(`${label}.${name}`, () => original(...args));
    }
    return object;
  }

  async #take(name, work) {
    const fault = this.#fault;
    if (fault && (fault.match ? name.includes(fault.match) : --fault.step === 0)) {
      if (!fault.always) this.#fault = undefined;
      this.wasHit = true;
      fault.hit();
      if (fault.kind === "fail") throw Object.assign(new Error(`${name} failed`), { code: "ENOSPC" });
      this.#dead = true;
    }
    if (this.#dead) return new Promise(() => {});
    const working = work();
    this.#underWay.add(working);
    return working.finally(() => this.#underWay.delete(working));
  }
}

/** Each tier's default. A sandbox's states depend on whether its runtime saves memory, and these two differ in that. */
export const DEFAULT_RUNTIMES = [true, false].map((ownKernel) => firstReleaseRuntime({ ownKernel }));

export class InProcessNode {
  dir = mkdtempSync(join(tmpdir(), "kilnbox-node-"));
  /** By slot. Guests and links outlast an agent. A link says whether its slot had egress rules when the link was made. */
  guests = new Map();
  links = new Map();
  rules = new Map();
  announced = [];

  static async start({ store = new InProcessStore(), orgId = "org" } = {}) {
    const node = Object.assign(new InProcessNode(), { store, orgId: orgId ?? undefined });
    mkdirSync(node.imageDir, { recursive: true });
    writeFileSync(join(node.imageDir, "image.json"), JSON.stringify({ format: 1, user: "root", env: {} }));
    await node.startAgent();
    return node;
  }

  get imageDir() {
    return join(this.dir, "cache/base-image/base");
  }

  async startAgent(fault) {
    const steps = new Steps();
    this.steps = steps;
    void steps.plan(fault);
    const [dataDir, cacheDir] = [join(this.dir, "data"), join(this.dir, "cache")];
    const journal = await Journal.open(dataDir, () => ({ version: 2, dir: join(this.dir, "cgroups") }));
    steps.watch(journal, "journal", ["recordSlot", "eraseSlot"]);
    for (const name of ["sandboxes", "snapshots", "forks"]) steps.watch(journal[name], name, ["write", "erase"]);
    const assets = { jail: "jail", dirs: { cacheDir } };
    const host = { assets, launcher, log, cache: new Cache({ assets, launcher }), pins: new Pins(cacheDir, "node") };
    const savedStates = new LocalStates(join(dataDir, "generations"), host);
    const network = steps.watch(this.#network(), "network", ["attach", "detach", "nftInside"]);
    const slots = new Slots(journal, network, new SlotNumbers(BLOCK), (id) => this.#cgroup(id, steps));
    const storage = { journal, savedStates, diskSpace: new DiskSpace(dataDir, cacheDir, launcher) };
    this.services = { ...storage, host, log, slots };
    const runtimes = this.newRuntimes();
    const recovered = await recover({ ...this.services, runtimes, block: BLOCK });
    const wanted = REGISTERED_RUNTIMES.filter((name) => capabilitiesOf(name).ownKernel);
    await runtimes.fingerprint({ oneOrganization: this.orgId !== undefined, wanted });
    Object.assign(this.services, {
      runtimes,
      usage: await recoverUsage(dataDir, recovered, log),
      remoteStore: steps.watch(this.store.clientFor(savedStates), "store", ["offer", "claim"]),
      images: new Images(new Map([["base", async () => this.imageDir]]), host),
      egress: new EgressPolicies(network),
      queue: new StartQueue(60_000),
      admission: new Admission(dataDir, cacheDir, {
        orgId: this.orgId,
        overcommit: { cpu: 99, memoryMb: 99, diskGb: 999 },
      }),
      closing: new AbortController().signal,
    });
    steps.watch(savedStates, "savedStates", ["begin"]);
    const announce = (spec, status) => this.announced.push({ id: spec.id, ...status });
    Object.assign(this, await takeOver(this.services, recovered, { announce, onPoolChange() {}, poolSizes: 0 }));
  }

  newRuntimes() {
    const { steps, guests } = this;
    const make = (name) => {
      const runtime = new InProcessRuntime({
        name,
        capabilities: capabilitiesOf(name),
        host: this.services.host,
        guests,
      });
      const recoverGuest = runtime.recover.bind(runtime);
      runtime.recover = async (...args) =>
        steps.watch(await recoverGuest(...args), "guest", ["connect", "resume", "save"]);
      return steps.watch(runtime, "runtime", ["create"]);
    };
    return new Runtimes(REGISTERED_RUNTIMES.map(make));
  }

  /** Ends the agent as SIGKILL would. */
  async killAgent() {
    await this.steps.die();
    // Only to stop its timers. It can't finish anything.
    void this.sandboxes.detach();
    void this.snapshots.close();
    const { usage, slots, journal } = this.services;
    usage.outbox.file.close();
    slots.close();
    await journal[Symbol.asyncDispose]();
  }

  async restart(fault) {
    await this.killAgent();
    await this.startAgent(fault);
  }

  async create(settings) {
    const spec = specOf(settings);
    await this.sandboxes.create({ spec, env: {}, memory: true, volumes: [] }, trace);
    return spec;
  }

  change(spec, change) {
    return this.sandboxes.change(spec, trace, change);
  }

  /** These two wake the sandbox, as a user's call would. */
  async mark(spec, text) {
    await mark(await enter(await this.sandboxes.get(spec), (guest) => guest, trace), text);
  }

  async marksOf(spec) {
    return marksOf(await enter(await this.sandboxes.get(spec), (guest) => guest, trace));
  }

  async [Symbol.asyncDispose]() {
    await this.killAgent();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  #network() {
    return {
      attach: async ({ number, cgroup }) => void this.links.set(number.index, { hadRules: this.rules.has(cgroup) }),
      detach: async ({ index }) => void this.links.delete(index),
      nftInside: async (_pid, slotId, script) => void this.rules.set(slotId, script),
      listInside: async () => ({ nftables: [] }),
    };
  }

  #cgroup(id, steps) {
    const guest = () => this.guests.get(id);
    const cgroup = {
      create: async () => {},
      limitMemory: async () => {},
      weigh: async () => {},
      throttle: async () => {},
      usedCpuUs: () => 0,
      holds: async () => guest()?.alive === true,
      freeze: async () => guest()?.stop("cgroup"),
      thaw: async () => guest()?.carryOn("cgroup"),
      kill: async () => guest()?.kill(),
      remove: async () => {
        guest()?.kill();
        this.guests.delete(id);
      },
    };
    return steps.watch(cgroup, "cgroup", ["create", "limitMemory", "throttle", "holds", "freeze", "thaw", "remove"]);
  }
}
