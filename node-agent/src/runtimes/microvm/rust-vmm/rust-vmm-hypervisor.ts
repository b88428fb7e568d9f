import { existsSync } from "node:fs";
import type { WriteLimit } from "../../../host/cgroup.ts";
import type { Host } from "../../../host/host.ts";
import { askGuestCpu } from "../guest-cpu.ts";
import type { Hypervisor } from "../hypervisor.ts";
import type { Driver } from "./driver.ts";
import { examineProgram, keepProgram, NO_FUSE, type VmmPrograms } from "./program.ts";
import { RustVmm } from "./rust-vmm.ts";
import { RustVmmControl } from "./rust-vmm-control.ts";

interface Options {
  host: Host;
  writeLimit: WriteLimit | undefined;
  vmms?: VmmPrograms;
}

export function rustVmmHypervisor(driver: Driver, { host, writeLimit, vmms = { paths: {} } }: Options): Hypervisor {
  const { name, nests } = driver;
  const path = vmms.paths[name];
  return {
    name,
    emulates: false,
    nests,
    exportsDisks: true,
    unavailable: path ? undefined : `The runtime ${name} needs its program. Give its path with --${name}.`,
    async open() {
      const { version } = await examineProgram(driver, path ?? "", vmms);
      if (!existsSync("/dev/fuse")) throw new Error(NO_FUSE);
      const [programDir, guestCpu] = await Promise.all([
        keepProgram(host, driver, path ?? ""),
        askGuestCpu(host.assets),
      ]);
      return new RustVmm(host, driver, { programDir, version, guestCpu, writeLimit });
    },
    control: (slot, pid) => new RustVmmControl(host, driver, slot, pid),
  };
}
