import { existsSync, readFileSync, statfsSync, statSync } from "node:fs";
import { release, totalmem } from "node:os";
import { dirname } from "node:path";
import { messageOf } from "@kilnbox/errors";
import { DAY_MS } from "@kilnbox/model";
import type { Assets } from "../host/assets.ts";
import { planCgroupRoot } from "../host/cgroup-root.ts";
import type { Finding } from "../host/finding.ts";
import { rememberedKvm, verdictFile } from "../host/kvm-verdict.ts";
import { Launcher } from "../host/launcher.ts";
import { examineFirewall } from "../network/other-firewalls.ts";
import type { VmmPrograms } from "../runtimes/microvm/rust-vmm/program.ts";
import { examineGvisor } from "./gvisor.ts";
import { examineVmms } from "./vmms.ts";

type Result = Omit<Finding, "check">;
const ok = (detail: string): Result => ({ level: "ok", detail });
const GB = 2 ** 30;
const STALE_AFTER_DAYS = 30;

function kernel(): Result {
  const [major = 0, minor = 0] = release()
    .split(".")
    .map((part) => Number.parseInt(part, 10));
  if (major > 5 || (major === 5 && minor >= 19)) return ok(`Linux ${release()}`);
  return {
    level: "fail",
    detail: `Linux ${release()} can't overlay idmapped mounts`,
    remedy: "Boot Linux 5.19 or newer.",
  };
}

async function kvm(assets: Assets): Promise<Result> {
  const verdict = await rememberedKvm(assets);
  if (!verdict)
    return {
      level: "warn",
      detail: "/dev/kvm is there, but no guest has tried it since the host started",
      remedy: "`kilnbox up` tries it.",
    };
  if (verdict.works) return ok(verdict.detail);
  return {
    level: "warn",
    detail: `${verdict.detail}, so microVMs are emulated: slow, and not a security boundary`,
    remedy: `Use --runtime gvisor, which needs no KVM. Or turn on VT-x or AMD-V in the firmware, or nested virtualization for this VM, and load kvm_intel or kvm_amd. To try again before a reboot, delete ${verdictFile(assets)}.`,
  };
}

function cgroups(): Result {
  const root = planCgroupRoot("kilnbox");
  if (root.version === 1) return ok("version 1");
  const offered = readFileSync("/sys/fs/cgroup/cgroup.controllers", "utf8").trim().split(" ");
  const missing = ["cpu", "memory", "pids"].filter((name) => !offered.includes(name));
  if (missing.length === 0) return ok(`version 2${root.unit ? ", delegated by systemd" : ""}`);
  return {
    level: "fail",
    detail: `these controllers are off: ${missing.join(", ")}`,
    remedy: "Take cgroup_disable= off the kernel's command line.",
  };
}

function devices(): Result {
  const missing = Object.entries({ tun: "/dev/net/tun", loop: "/dev/loop-control" }).filter(
    ([, path]) => !existsSync(path),
  );
  if (missing.length === 0) return ok("tun and loop are there");
  return {
    level: "fail",
    detail: `missing: ${missing.map(([, path]) => path).join(", ")}`,
    remedy: `Run: modprobe --all ${missing.map(([name]) => name).join(" ")}`,
  };
}

function disk(dirs: string[]): Result {
  const existing = (dir: string): string => (existsSync(dir) ? dir : existing(dirname(dir)));
  const spaces = dirs
    .map((dir) => ({ dir, ...statfsSync(existing(dir)) }))
    .map(({ dir, bavail, bsize }) => ({ dir, gb: (bavail * bsize) / GB }));
  const least = spaces.reduce((a, b) => (b.gb < a.gb ? b : a));
  const detail = `${least.gb.toFixed(1)} GB is free for ${least.dir}`;
  return least.gb >= 10
    ? ok(detail)
    : {
        level: least.gb < 2 ? "fail" : "warn",
        detail,
        remedy: "Free some, or move it with --data-dir or KILNBOX_CACHE_DIR. Under 2 GB, no sandbox starts.",
      };
}

function memory(): Result {
  const detail = `${(totalmem() / GB).toFixed(1)} GB`;
  return totalmem() >= 1.5 * GB
    ? ok(detail)
    : {
        level: "warn",
        detail,
        remedy: "The services and the default pools take about 1 GB. Add memory, or shrink the pools.",
      };
}

/** systemd-tmpfiles deletes old files there, and Debian 13 keeps /tmp in memory. */
function folders(dirs: string[]): Result {
  const temporary = dirs.find((dir) => /^\/(tmp|var\/tmp|run|dev\/shm)(\/|$)/.test(dir));
  if (!temporary) return ok("the data folder and the cache are in lasting places");
  return {
    level: "warn",
    detail: `${temporary} is in a temporary folder, which the host may empty at a reboot or as its files grow old`,
    remedy: "To keep paused sandboxes and snapshots, choose another place with --data-dir or KILNBOX_CACHE_DIR.",
  };
}

function updates({ dirs }: Assets): Result {
  const fetchedMs = Math.min(
    ...[dirs.toolchainDir, dirs.kernelDir, dirs.baseImageDir].map((dir) => statSync(dir).mtimeMs),
  );
  const days = Math.floor((Date.now() - fetchedMs) / DAY_MS);
  const detail = `QEMU, the guest kernel and the base image were fetched from Debian ${days === 1 ? "a day" : `${days} days`} ago`;
  if (days <= STALE_AFTER_DAYS) return ok(detail);
  return { level: "warn", detail, remedy: "Take Debian's security updates with `kilnbox host update`." };
}

async function addresses(assets: Assets, launcher: Launcher): Promise<Result> {
  const routes = await launcher.run(assets.tool("ip", "-4", "route", "show", "root", "198.18.0.0/15"));
  const foreign = routes.split("\n").find((route) => /^198\.\S+ (via \S+ )?dev (?!kiln)/.test(route));
  if (!foreign) return ok("nothing else uses 198.18.0.0/15");
  return {
    level: "warn",
    detail: `sandboxes' addresses overlap the route ${foreign.trim()}`,
    remedy: "Move that network, or VPN, out of 198.18.0.0/15.",
  };
}

export async function examineHost(
  assets: Assets,
  dataDir: string,
  { runsc, vmms }: { runsc?: string; vmms: VmmPrograms },
): Promise<Finding[]> {
  const launcher = new Launcher(assets.jail);
  const checks: Record<string, () => Result | Promise<Result>> = {
    kernel,
    kvm: () => kvm(assets),
    gvisor: () => examineGvisor(assets, launcher, runsc),
    cgroups,
    devices,
    memory,
    disk: () => disk([dataDir, assets.dirs.cacheDir]),
    folders: () => folders([dataDir, assets.dirs.cacheDir]),
    updates: () => updates(assets),
    firewall: () => examineFirewall(assets),
    addresses: () => addresses(assets, launcher),
  };
  const findings: Finding[] = [];
  for (const [check, run] of Object.entries(checks)) {
    try {
      findings.push({ check, ...(await run()) });
    } catch (error) {
      findings.push({
        check,
        level: "fail",
        detail: messageOf(error),
        remedy: "Kilnbox needs a distribution's stock kernel, and root that no container confines.",
      });
    }
  }
  launcher.close();
  return [...findings, ...(await examineVmms(assets, vmms))];
}
