import { createHash } from "node:crypto";
import { isIPv4, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { allowsAddress, allowsName, type EgressRule, parseRule, type SandboxSpec } from "@kilnbox/model";
import type { Secret } from "@kilnbox/proto";
import { LRUCache } from "lru-cache";
import pMemoize from "p-memoize";
import { SYNTHETIC_PREFIX } from "../addresses.ts";
import { Refusals } from "./refusals.ts";

const MAX_NAMES = 4096;
const MAX_CONNECTIONS = 512;
const SECRETS_FRESH_MS = 1000;
/** While no gateway answers, what one last said holds for this long. */
const SECRETS_STALE_MS = 60_000;

/** What one sandbox may reach by name, and what it has open by way of the proxy. */
export class EgressPolicy {
  readonly refusals = new Refusals();
  readonly #askSecrets: () => Promise<Secret[]>;
  readonly #hasSecrets: boolean;
  /** By synthetic address. With `max` in place of `maxSize`, every sandbox would have room set aside for the most. */
  readonly #names = new LRUCache<string, string>({ maxSize: MAX_NAMES, sizeCalculation: () => 1 });
  readonly #open = new Map<Duplex, { names: string[]; port: number }>();
  /** To the world, by way of the proxy. */
  readonly #dialled = new Set<Socket>();
  #rules: EgressRule[] | undefined;
  #denied: EgressRule[] = [];
  #secrets: { atMs: number; list: (Secret & { rules: EgressRule[] })[] } | undefined;
  /** Made on first use, since most sandboxes have no secrets. */
  #refreshOnce: (() => Promise<void>) | undefined;

  constructor(spec: SandboxSpec, askSecrets: () => Promise<Secret[]>) {
    this.#askSecrets = askSecrets;
    this.#hasSecrets = spec.secrets.length > 0;
    this.setRules(spec.egress);
  }

  get hasKernelRules(): boolean {
    return this.#rules !== undefined || this.#denied.length > 0;
  }

  /** What it is allowed, unless it is open. */
  get rules(): EgressRule[] | undefined {
    return this.#rules;
  }

  /** Its DNS needs no looking at. */
  get unrestricted(): boolean {
    return !this.#rules && !this.#hasSecrets;
  }

  /** Ends the connections that the new ones don't allow. */
  setRules(egress: SandboxSpec["egress"]): void {
    this.#denied = egress?.deny.map(parseRule) ?? [];
    this.#rules = this.#denied.length > 0 ? undefined : egress?.allow.map(parseRule);
    for (const socket of this.#dialled)
      if (allowsAddress(this.#denied, socket.remoteAddress ?? "", socket.remotePort ?? 0)) socket.destroy();
    // A guest may still hold one of these addresses from before a restart of the agent, or from its parent.
    for (const rule of this.#rules ?? [])
      if (rule.kind === "name" && !rule.wildcard) this.syntheticAddressFor(rule.name);
    for (const [socket, { names, port }] of this.#open)
      if (!names.every((name) => this.allows(name, port))) socket.destroy();
  }

  /** A Host header may hold an address as well as a name. */
  allows(host: string, port?: number): boolean {
    if (!this.#rules) return true;
    return isIPv4(host) ? allowsAddress(this.#rules, host, port ?? 0) : allowsName(this.#rules, host, port);
  }

  /** The proxy's own connections pass none of the sandbox's rules in the kernel, so each is checked here before it is made. */
  requireNotDenied(address: string, port: number): void {
    if (!allowsAddress(this.#denied, address, port)) return;
    this.refusals.add({ protocol: "tcp", target: address, port, reason: "address_not_allowed" });
    throw new Error(`the sandbox's egress rules deny ${address}`);
  }

  /** So that a later rule can end it. */
  track(socket: Socket): Socket {
    this.#dialled.add(socket);
    return socket.on("close", () => this.#dialled.delete(socket));
  }

  /** The same in every sandbox and every run of the agent, but for a collision. */
  syntheticAddressFor(name: string): string {
    for (let number = createHash("sha256").update(name).digest().readUInt16BE(); ; number = (number + 1) % 65_536) {
      const address = `${SYNTHETIC_PREFIX}.${number >> 8}.${number & 255}`;
      if ((this.#names.peek(address) ?? name) !== name) continue;
      this.#names.set(address, name);
      return address;
    }
  }

  nameAt(synthetic: string): string | undefined {
    return this.#names.get(synthetic);
  }

  /** Gives the list of names that the connection rests on, to be added to. Nothing means that there are too many. */
  admit(socket: Duplex, port: number): string[] | undefined {
    if (this.#open.size >= MAX_CONNECTIONS) return undefined;
    const names: string[] = [];
    this.#open.set(
      socket.on("close", () => this.#open.delete(socket)),
      { names, port },
    );
    return names;
  }

  hangUp(): void {
    for (const socket of this.#open.keys()) socket.destroy();
  }

  async secretsFor(name: string, port?: number): Promise<Secret[]> {
    if (!this.#hasSecrets) return [];
    const ageMs = (): number => performance.now() - (this.#secrets?.atMs ?? Number.NEGATIVE_INFINITY);
    const matching = (): Secret[] | undefined =>
      this.#secrets?.list.filter(({ rules }) => allowsName(rules, name, port));
    if (ageMs() > SECRETS_FRESH_MS) {
      this.#refreshOnce ??= pMemoize(() => this.#refresh(), { cache: false });
      await this.#refreshOnce().catch((error: unknown) => {
        if (ageMs() > SECRETS_STALE_MS && matching()?.length !== 0) throw error;
      });
    }
    return matching() ?? [];
  }

  async #refresh(): Promise<void> {
    const atMs = performance.now();
    this.#secrets = {
      atMs,
      list: (await this.#askSecrets()).map((secret) => ({ ...secret, rules: secret.hosts.map(parseRule) })),
    };
  }
}
