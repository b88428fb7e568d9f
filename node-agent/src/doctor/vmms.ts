import { existsSync } from "node:fs";
import { messageOf } from "@kilnbox/errors";
import type { Assets } from "../host/assets.ts";
import type { Finding } from "../host/finding.ts";
import { needsKvm, rememberedKvm } from "../host/kvm-verdict.ts";
import type { Driver } from "../runtimes/microvm/rust-vmm/driver.ts";
import { examineProgram, NO_FUSE, type VmmPrograms } from "../runtimes/microvm/rust-vmm/program.ts";
import { RUST_VMMS } from "../runtimes/microvm/rust-vmms.ts";

async function examineVmm(driver: Driver, path: string, vmms: VmmPrograms): Promise<Omit<Finding, "check">> {
  try {
    const { version, untested, hasSeccomp } = await examineProgram(driver, path, vmms);
    const detail = `${driver.title} ${version}, from ${path}`;
    const remedy = `Use its makers' release ${driver.testedVersion}.`;
    if (!hasSeccomp) return { level: "warn", detail: `${detail}, without a seccomp filter`, remedy };
    return untested
      ? { level: "warn", detail: `${detail}, which Kilnbox hasn't been tested with`, remedy }
      : { level: "ok", detail };
  } catch (error) {
    return { level: "fail", detail: messageOf(error) };
  }
}

/** A finding for each of the operator's programs, and one for each thing that they need and the host lacks. */
export async function examineVmms(assets: Assets, vmms: VmmPrograms): Promise<Finding[]> {
  const findings: Finding[] = [];
  const kvm = await rememberedKvm(assets);
  for (const driver of RUST_VMMS) {
    const path = vmms.paths[driver.name];
    if (!path) continue;
    findings.push({ check: "vmm", ...(await examineVmm(driver, path, vmms)) });
    if (kvm?.works === false) findings.push({ check: "kvm", level: "fail", detail: needsKvm(driver.name, kvm) });
  }
  if (findings.length > 0 && !existsSync("/dev/fuse")) findings.push({ check: "fuse", level: "fail", detail: NO_FUSE });
  return findings;
}
