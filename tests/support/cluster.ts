import { randomUUID } from "node:crypto";
import { Account, Admin, Images, Sandbox, Snapshots, Volumes } from "../../sdks/typescript/src/index.ts";
import {
  CACHE,
  CHECKOUT,
  KILNBOX,
  NESTED,
  nestedPathOf,
  onHost,
  quote,
  RUNTIMES_OFFERED,
  SCRATCH,
  tool,
  VMM_PROGRAMS,
} from "./host.ts";

/** One for the cluster that suites share, and one for a suite's own. */
export const PORTS = [7411, 7412];

const RUNTIME_FLAGS = RUNTIMES_OFFERED
  ? [
      `--runtime ${RUNTIMES_OFFERED}`,
      ...Object.keys(VMM_PROGRAMS).map((name) => `--${name} ${nestedPathOf(name)}`),
      NESTED ? "--allow-nested-virtualization" : "",
    ].join(" ")
  : "";

export class Cluster {
  constructor(facts) {
    Object.assign(this, facts);
  }

  /** `prepare` gets the data folder before the cluster does. `env` goes before each command. */
  static async start(flags, { port = PORTS[1], prepare, env = "", runtimes = RUNTIME_FLAGS } = {}) {
    // A space, and more length than a socket's path may have.
    const dir = await onHost(`mktemp -d ${quote(`${SCRATCH}/kilnbox test ${"x".repeat(80)}-XXXXXX`)}`);
    const where = `--port ${port}${NESTED ? " --listen 0.0.0.0 --acceleration kvm --overcommit memory=16,cpu=64" : ""}`;
    // Pools that come by themselves would change how a later test's sandbox starts.
    const all = `${where} ${runtimes} --pool-sizes 0 ${flags}`;
    const cluster = new Cluster({ dir, env, flags: all, url: `http://127.0.0.1:${port}` });
    try {
      await prepare?.(dir);
      await cluster.up();
    } catch (error) {
      await cluster.kilnbox("down --purge");
      throw error;
    }
    const secrets = JSON.parse(await onHost(`cat ${cluster.path("cluster.json")}`)).secrets;
    // The tests' own calls use the plain port that such a cluster has for local commands.
    if (flags.includes("--tls"))
      cluster.url = JSON.parse(await onHost(`cat ${cluster.path("run/supervisor.json")}`)).url;
    const nodeIds = (await new Admin({ url: cluster.url, apiKey: secrets.adminKey }).nodes()).map(({ id }) => id);
    return new Cluster({ ...cluster, ...secrets, nodeIds });
  }

  path(name) {
    return `${quote(this.dir)}/${name}`;
  }

  /** `rest` comes after the data folder. */
  kilnbox(command, rest = "") {
    return onHost(`${this.env} ${KILNBOX} ${command} --data-dir ${quote(this.dir)} ${rest}`);
  }

  up() {
    return this.kilnbox(`up --detach ${this.flags}`);
  }

  get connection() {
    return { url: this.url, apiKey: this.apiKey };
  }

  get admin() {
    return new Admin({ url: this.url, apiKey: this.adminKey });
  }

  get account() {
    return new Account(this.connection);
  }

  /** The variables that a service was started with. */
  async variablesOf(service) {
    const lines = await onHost(`tr '\\0' '\\n' </proc/$(cat ${this.path(`run/${service}.pid`)})/environ`);
    return Object.fromEntries([...lines.matchAll(/^(KILNBOX_\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]));
  }

  /** What a gateway has for calling nodes. The services' libraries take seconds to load, and few suites need them. */
  async nodeClients() {
    const { openDatabase, Sealer } = await import("@kilnbox/database");
    const { Trust } = await import("@kilnbox/fleet");
    const { NodeClients } = await import("@kilnbox/transport");
    const db = await openDatabase(`sqlite:${this.dir}/database/kilnbox.db`);
    const trust = await Trust.open(db, new Sealer(this.secretKey)).finally(() => db.destroy());
    return new NodeClients(await trust.forService());
  }

  /** As a service. */
  async connectNats(options) {
    const { natsAccess } = await import("@kilnbox/fleet");
    const { connect, jwtAuthenticator } = await import("@nats-io/transport-node");
    const { jwt, seed } = await natsAccess(this.secretKey);
    const servers = (await this.variablesOf("meter")).KILNBOX_NATS_URL;
    return connect({ servers, authenticator: jwtAuthenticator(jwt, Buffer.from(seed)), ...options });
  }

  get snapshots() {
    return new Snapshots(this.connection);
  }

  get images() {
    return new Images(this.connection);
  }

  get volumes() {
    return new Volumes(this.connection);
  }

  create(settings = {}) {
    return Sandbox.create({ ...this.connection, ...settings });
  }

  async newTenant(maxSandboxes) {
    const org = await this.admin.createOrganization({ name: randomUUID(), maxSandboxes });
    return { url: this.url, apiKey: (await this.admin.createKey(org.id)).secret };
  }

  /** A request as `curl` would make it. */
  async api(method, path, { body, key = this.apiKey, headers } = {}) {
    const sent = typeof body === "object" && !(body instanceof Uint8Array) ? JSON.stringify(body) : body;
    const response = await fetch(`${this.url}${path}`, {
      method,
      body: sent,
      headers: { authorization: `Bearer ${key}`, ...headers },
    });
    const text = await response.text();
    const json = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  }

  async poolsAreFull() {
    const nodes = await this.admin.nodes();
    return (
      nodes.length === this.nodeIds.length &&
      nodes.every(({ pools }) => pools.every(({ ready, target }) => ready === target))
    );
  }

  kill(service, signal = "KILL") {
    return onHost(`kill -${signal} $(cat ${this.path(`run/${service}.pid`)})`);
  }

  /** SIGSTOP, for a service that writes to SQL. */
  freeze(service) {
    const [script, pid] = [quote(`${CHECKOUT}/tests/support/freeze.py`), this.path(`run/${service}.pid`)];
    return onHost(`python3 ${script} $(cat ${pid}) ${this.path("database/kilnbox.db")}`);
  }

  /** The id of a sandbox's slot, and the host's pids for what runs there, oldest first. */
  async slotOf(box) {
    const id = JSON.parse(await onHost(`cat ${this.path(`nodes/*/sandboxes/${box.id}.json`)}`)).home.plotId;
    const found = await onHost(`grep -l /${id} /proc/[0-9]*/cgroup 2>/dev/null; true`);
    const listed = await onHost(`ps -o pid= --sort=start_time -p ${found.match(/\d+/g).join(",")}`);
    return { id, pids: listed.split(/\s+/).map(Number) };
  }

  /** All that the host has of this cluster's, a line each. */
  async traces() {
    const ids = this.nodeIds.join("|");
    const blocks =
      this.blocks ??
      (await onHost(`${tool("sbin/nft")} list ruleset | grep -A40 -E 'kilnbox_(${ids})' | grep -oE 'kiln[0-9]+v'`));
    this.blocks = blocks;
    const links = [...new Set(blocks.match(/kiln\d+/g))].join("|");
    // By way of the environment, or the search would find itself.
    const lines = await onHost(
      `export dir=${quote(this.dir)} ids=${quote(ids)}; exec bash -c ${quote(`
      grep -lE "$ids" /proc/[0-9]*/cgroup | sed 's/^/process /'
      pgrep -f "$dir" | sed 's/^/service /'
      grep -F "\${dir##* }" /proc/self/mountinfo | sed 's/^/mount /'
      grep -lF "\${dir##* }" /sys/block/loop*/loop/backing_file | sed 's/^/loop /'
      ip -brief link | grep -oE '^(${links})(v[0-9]+)?\\b' | sed 's/^/link /'
      ${tool("sbin/nft")} list tables | grep -E "$ids"
      find /sys/fs/cgroup -type d | grep -E "$ids" | sed 's/^/cgroup /'
      ls -d "$dir"/nodes/*/{plots,generations,sandboxes,snapshots,forks}/* "$dir" | sed 's/^/folder /'
      ls -d ${quote(CACHE)}/pins/* | grep -E "$ids" | sed 's/^/pins /'
      true`)} 2>/dev/null`,
    );
    return lines.split("\n").filter(Boolean);
  }

  /** Fails if anything is left. */
  async purge() {
    await this.traces();
    await this.kilnbox("down --purge");
    const left = await this.traces();
    if (left.length > 0) throw new Error(`down --purge left these behind:\n${left.join("\n")}`);
  }

  [Symbol.asyncDispose]() {
    return this.purge();
  }
}
