import type { Logger } from "@kilnbox/telemetry";
import type { Assets } from "./assets.ts";
import type { Cache } from "./cache.ts";
import type { Launcher } from "./launcher.ts";
import type { Pins } from "./pins.ts";

/** What every part of the agent needs of the machine. */
export interface Host {
  assets: Assets;
  cache: Cache;
  launcher: Launcher;
  pins: Pins;
  log: Logger;
}
