import { InvalidArgumentError, type Option } from "commander";
import { durationMs, setting } from "./flags.ts";

const DEFAULT_KEEP_DELETED_MS = 3_600_000;

/** The flags that `up` hands on to its controller. */
export interface ControllerFlags {
  forgetAfter?: number;
  keepDeleted?: number;
}

function atLeast(seconds: number): (text: string) => number {
  return (text) => {
    if (durationMs(text) >= 1000 * seconds) return durationMs(text);
    throw new InvalidArgumentError(`Give ${seconds}s or more.`);
  };
}

export function controllerOptions(): Option[] {
  return [
    setting(
      "--forget-after <duration>",
      "declare a node dead once it has been cut off for so long (default: never)",
    ).argParser(atLeast(15)),
    setting("--keep-deleted <duration>", "how long the store keeps what is no longer used (default: 1h)").argParser(
      atLeast(5),
    ),
  ];
}

export const controllerConfig = ({
  forgetAfter,
  keepDeleted,
}: ControllerFlags): { forgetAfterMs: number | undefined; keepDeletedMs: number } => ({
  forgetAfterMs: forgetAfter,
  keepDeletedMs: keepDeleted ?? DEFAULT_KEEP_DELETED_MS,
});

export function controllerArguments({ forgetAfter, keepDeleted }: ControllerFlags): string[] {
  return Object.entries({ "forget-after": forgetAfter, "keep-deleted": keepDeleted }).flatMap(([name, ms]) =>
    ms ? `--${name}=${ms}ms` : [],
  );
}
