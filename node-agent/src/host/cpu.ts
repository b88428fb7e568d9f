import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";

function cpuInfo(field: string): string {
  return new RegExp(`^${field}\\s*: (.*)$`, "m").exec(readFileSync("/proc/cpuinfo", "utf8"))?.[1] ?? "";
}

/** A guest that has seen one CPU's features can't be restored on a CPU that lacks them. */
export function hostCpu(): { model: string; flags: string[] } {
  return { model: ["vendor_id", "cpu family", "model"].map(cpuInfo).join("/"), flags: cpuInfo("flags").split(" ") };
}

/** The kernel derives BogoMIPS from the TSC, at two for each MHz. "cpu MHz" would follow frequency scaling. */
export function tscKhz(): number {
  return Math.round(Number(cpuInfo("bogomips")) * 500);
}

export function bootId(): string {
  return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
}

/** Whether, at this instant and besides the caller, there is a thread ready to run for every CPU. */
export const cpusAreBusy = (): boolean =>
  Number(/(\d+)\//.exec(readFileSync("/proc/loadavg", "latin1"))?.[1]) > availableParallelism();
