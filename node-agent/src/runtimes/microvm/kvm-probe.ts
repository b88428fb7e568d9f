import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@kilnbox/errors";
import { tryLock } from "../../host/file-lock.ts";
import { type KvmVerdict, rememberedKvm, rememberKvm, verdictFile } from "../../host/kvm-verdict.ts";
import { type BootTools, GuestFailure, withBooted } from "./boot.ts";

/** `auto` emulates where KVM doesn't work; `kvm` refuses to start there. */
export type WantedAcceleration = "auto" | "kvm" | "emulated";

/** A boot under KVM takes about a second. With no emulation to fall back on, a very slow host is worth waiting for. */
const PROBE_TIMEOUT_MS = { auto: 20_000, kvm: 180_000 };

/** On some hosts /dev/kvm opens and makes VMs in which a kernel then hangs, so only a boot can tell. */
export async function probeKvm(tools: BootTools, wanted: "auto" | "kvm"): Promise<KvmVerdict> {
  const { assets, log } = tools.host;
  await using _lock = await tryLock(`${verdictFile(assets)}.lock`, 2 * PROBE_TIMEOUT_MS.kvm);
  const known = await rememberedKvm(assets);
  if (known) return known;

  log.info("booting a guest to see whether KVM works");
  const dir = join(assets.dirs.cacheDir, "kvm-probe");
  await mkdir(dir, { recursive: true });
  const machine = { vcpus: 1, memoryMb: 256, diskGb: 1, imageFiles: [assets.baseImage], volumes: [], boot: {} };
  const verdict = await withBooted(tools, { machine, dir, timeoutMs: PROBE_TIMEOUT_MS[wanted] }, async () => ({
    works: true,
    detail: "a guest booted under it",
  })).catch((err: unknown) => {
    if (!(err instanceof GuestFailure)) throw err;
    log.warn({ reason: messageOf(err) }, "KVM doesn't work");
    return { works: false, detail: "/dev/kvm is there, but a guest didn't boot under it" };
  });
  await rm(dir, { recursive: true, force: true });
  await rememberKvm(assets, verdict);
  return verdict;
}
