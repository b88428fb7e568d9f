import { type ImageConfig, type PoolReport, type PoolSetting, type SandboxSpec, shapeKey } from "@kilnbox/model";
import { counter } from "@kilnbox/telemetry";
import type { NewInstance } from "../instances/instance.ts";
import { planFresh } from "../instances/plan.ts";
import type { StartServices } from "../instances/services.ts";
import { startInstance } from "../instances/start.ts";
import type { Admission } from "../slots/admission.ts";
import { Demand } from "./demand.ts";
import { OtherSizes } from "./other-sizes.ts";
import { WarmPool } from "./warm-pool.ts";

const poolRequests = counter("pool_claims", "Creates of a pooled size, by whether a warm instance was ready", [
  "image",
  "isolation",
  "result",
]);

type Services = StartServices & { admission: Admission };

interface Held {
  setting: PoolSetting;
  demand: Demand;
  pool: WarmPool;
  /** Known once the pool has begun to fill. */
  image?: ImageConfig;
}

/** The node's warm pools, by image and size. */
export class Pools {
  readonly #services: Services;
  readonly #onChange: () => void;
  readonly #otherSizes: OtherSizes;
  readonly #held = new Map<string, Held>();
  readonly #closing = new Set<Promise<void>>();

  constructor(services: Services, onChange: () => void, maxOtherSizes: number) {
    this.#otherSizes = new OtherSizes(maxOtherSizes);
    this.#services = services;
    this.#onChange = onChange;
  }

  /** Has these pools, and some for other sizes of them. Of two for one shape, the later holds. Call it often, since both follow demand. */
  set(operators: PoolSetting[]): void {
    const settings = [...operators, ...this.#otherSizes.beside(operators)];
    const wanted = new Map(settings.map((setting) => [shapeKey(setting.shape), setting]));
    for (const [key, held] of this.#held) {
      held.setting = wanted.get(key) ?? held.setting;
      if (wanted.has(key)) held.pool.review();
      else this.#close(key, held);
    }
    for (const [key, setting] of wanted) if (!this.#held.has(key)) this.#open(key, setting);
  }

  /** A warm instance for this sandbox, if one is ready. A pool is on the runtime that the node prefers for its tier and image. */
  take(spec: SandboxSpec): NewInstance | undefined {
    const [{ shape }, { runtimes }] = [spec, this.#services];
    const held = this.#held.get(shapeKey(shape));
    this.#otherSizes.note(shape);
    if (!held || runtimes.choose(spec, held.image) !== runtimes.choose({ shape }, held.image)) return undefined;
    held.demand.note();
    const warm = held.pool.take();
    poolRequests.inc({ image: shape.image, isolation: shape.isolation, result: warm ? "hit" : "miss" });
    return warm;
  }

  reports(): PoolReport[] {
    return [...this.#held.values()].map(({ pool }) => pool.report());
  }

  async close(): Promise<void> {
    this.set([]);
    await this.whenClosed();
  }

  /** Settles when the pools that are no longer wanted are gone. */
  async whenClosed(): Promise<void> {
    await Promise.all(this.#closing);
  }

  #open(key: string, setting: PoolSetting): void {
    const [services, onChange] = [this.#services, this.#onChange];
    const { log } = services.host;
    const demand = new Demand();
    const target = (): number => {
      const { min, max } = this.#held.get(key)?.setting ?? setting;
      return Math.min(max, Math.max(min, demand.peak));
    };
    const make = async (): Promise<NewInstance> => {
      services.admission.requireHeadroom();
      const plan = await planFresh(services, { shape: setting.shape, volumes: [] });
      const held = this.#held.get(key);
      if (held) held.image = plan.image;
      return startInstance(services, plan);
    };
    this.#held.set(key, { setting, demand, pool: new WarmPool({ shape: setting.shape, target, make, onChange, log }) });
  }

  #close(key: string, { pool }: Held): void {
    this.#held.delete(key);
    const closing = pool
      .close()
      .catch((err: unknown) => this.#services.host.log.error({ err }, "a pool's warm instances could not be removed"));
    this.#closing.add(closing);
    void closing.then(() => this.#closing.delete(closing));
  }
}
