import type { Lifecycle } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { durationMs } from "../flags.ts";

type Timer = number | "off";

export interface LifecycleFlags {
  idleTimeout?: Timer;
  onTimeout?: string;
  autoResume?: "on" | "off";
  maxLifetime?: Timer;
  pausedTtl?: Timer;
  checkpointInterval?: Timer;
  failedTtl?: Timer;
}

const timer = (text: string): Timer => (text === "off" ? text : durationMs(text));

export function withLifecycleFlags(command: Command): Command {
  return command
    .option("--idle-timeout <duration>", "pause it after this long without activity, or `off` (default: 5m)", timer)
    .addOption(
      new Option("--on-timeout <action>", "what the idle timeout does (default: pause)").choices(["pause", "kill"]),
    )
    .addOption(new Option("--auto-resume <switch>", "whether a call wakes it (default: on)").choices(["on", "off"]))
    .option("--max-lifetime <duration>", "kill it this long after its creation", timer)
    .option("--paused-ttl <duration>", "kill it once it has been paused for this long", timer)
    .option("--checkpoint-interval <duration>", "take a snapshot this often while it runs", timer)
    .option("--failed-ttl <duration>", "keep its disk this long if it fails, or `off` (default: 1d)", timer);
}

export function lifecycleFrom(flags: LifecycleFlags): Partial<Lifecycle> {
  const ms = (value: Timer | undefined): number | null | undefined => (value === "off" ? null : value);
  return {
    idleTimeoutMs: ms(flags.idleTimeout),
    onTimeout: flags.onTimeout,
    autoResume: flags.autoResume && flags.autoResume === "on",
    maxLifetimeMs: ms(flags.maxLifetime),
    pausedTtlMs: ms(flags.pausedTtl),
    checkpointIntervalMs: ms(flags.checkpointInterval),
    failedTtlMs: flags.failedTtl === "off" ? 0 : flags.failedTtl,
  };
}
