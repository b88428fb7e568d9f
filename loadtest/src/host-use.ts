import { readFileSync, writeFileSync } from "node:fs";

const PAGE_KIB = 4;

/** MemAvailable leaves out freed pages that wait in per-CPU lists, which can be hundreds of megabytes, so they are added. */
export function availableMib(): number {
  const availableKib = Number(/^MemAvailable:\s+(\d+)/m.exec(readFileSync("/proc/meminfo", "utf8"))?.[1]);
  const listed = [...readFileSync("/proc/zoneinfo", "utf8").matchAll(/^\s+count:\s+(\d+)/gm)].reduce(
    (sum, [, pages]) => sum + Number(pages),
    0,
  );
  return (availableKib + listed * PAGE_KIB) / 1024;
}

/** The pages of files that some process has mapped, each counted once. */
export function mappedMib(): number {
  return Number(/^Mapped:\s+(\d+)/m.exec(readFileSync("/proc/meminfo", "utf8"))?.[1]) / 1024;
}

/** The most that each process has resident while the work is done. */
export async function peaksMibDuring(pids: number[], work: () => Promise<void>): Promise<number[]> {
  for (const pid of pids) writeFileSync(`/proc/${pid}/clear_refs`, "5");
  await work();
  return pids.map((pid) => residentMib(pid, "VmHWM"));
}

export function residentMib(pid: number, field: "RssAnon" | "VmHWM" = "RssAnon"): number {
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/** Each page is divided among the processes that share it. */
export function proportionalMib(pid: number): number {
  return Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]) / 1024;
}

/** `withEnded` adds that of the children which it has waited for. */
export function cpuMsOf(pid: number, { withEnded = false } = {}): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return 10 * fields.slice(11, withEnded ? 15 : 13).reduce((sum, ticks) => sum + Number(ticks), 0);
}
