import { ServiceError } from "@kilnbox/errors";
import type { Acceleration, Isolation, Shape, Start } from "@kilnbox/model";
import type { Guest } from "./channel/guest.ts";
import type { Driver } from "./drivers/driver.ts";
import type { Image } from "./host/assets.ts";
import type { Images } from "./images.ts";
import type { Plot, Plots } from "./plots.ts";

/** The CPU weight of a guest that is being made for a pool, where a sandbox of one vCPU has 1. */
const REFILL_SHARE = 0.05;

/** A guest that is ready for a user's code, and has run none. */
export interface Instance {
  plot: Plot;
  guest: Guest;
  image: Image;
  acceleration: Acceleration;
  start: Start;
}

export class InstanceMaker {
  readonly #plots: Plots;
  readonly #images: Images;
  readonly #drivers: Partial<Record<Isolation, Driver>>;

  constructor(plots: Plots, images: Images, drivers: Partial<Record<Isolation, Driver>>) {
    this.#plots = plots;
    this.#images = images;
    this.#drivers = drivers;
  }

  async make(shape: Shape, purpose: "pool" | "request"): Promise<Instance> {
    const driver = this.#drivers[shape.isolation];
    if (!driver)
      throw new ServiceError(
        "placement_unmet",
        `This node doesn't run the ${shape.isolation} tier. Ask for a microVM.`,
      );
    const image = await this.#images.get(shape.image);
    const blueprint = await driver.prepare(shape, image);
    const offline = shape.isolation === "hardened";
    const plot = await this.#plots.acquire({ limits: blueprint.limits, online: !offline });
    try {
      if (purpose === "pool") await plot.cgroup.weigh(REFILL_SHARE);
      const guest = await blueprint.launch(plot);
      await guest.handshake({ hostname: plot.id, offline });
      // A guest's first command is several times slower than its second, so a spare gets that over with.
      const env = { ...blueprint.env, ...image.env };
      if (purpose === "pool") {
        await guest.processes.warmUp(["bash", "-c", "/bin/true"], env);
        await guest.code.warmUp({ ...image, env });
      }
      // Only now, so that a sandbox with a tenth of a CPU doesn't take ten times as long to start.
      await Promise.all([plot.cgroup.weigh(shape.cpu), plot.cgroup.throttle(shape.cpu)]);
      return {
        plot,
        guest,
        image: { ...image, env },
        acceleration: driver.acceleration,
        start: purpose === "pool" ? "pool" : blueprint.start,
      };
    } catch (error) {
      await plot.release();
      throw error;
    }
  }
}
