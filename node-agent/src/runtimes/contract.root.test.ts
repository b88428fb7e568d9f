import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createLogger } from "@kilnbox/telemetry";
import { afterAll, beforeAll } from "vitest";
import { RUNTIME_UNDER_TEST, VMM_PROGRAMS } from "../../../tests/support/host.ts";
import { openDataFolder } from "../cluster/data-folder.ts";
import { eraseNode } from "../cluster/reclaim.ts";
import { Assets } from "../host/assets.ts";
import { makeCgroupRoot } from "../host/cgroup-setup.ts";
import { Images } from "../images/images.ts";
import { StartQueue } from "../instances/start-queue.ts";
import { SlotNumbers } from "../network/addresses.ts";
import { EgressPolicies } from "../network/egress/policies.ts";
import { Slots } from "../slots/slots.ts";
import { runtimeContract } from "./contract.suite.ts";
import { RUST_VMMS } from "./microvm/rust-vmms.ts";
import { capabilitiesOf, makeRuntimes, REGISTERED_RUNTIMES } from "./registry.ts";
import { Runtimes } from "./runtimes.ts";

const [cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir] = process.env.KILNBOX_TEST_ASSETS.split("\n");
const assets = new Assets({ cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir });
const dir = mkdtempSync(join(process.env.KILNBOX_TEST_ON_NESTED_HOST ? "/srv" : "/var/tmp", "kilnbox-contract-"));
let folder;
let services;

const runsc = { build: async () => process.env.KILNBOX_TEST_RUNSC };
const vmms = { paths: VMM_PROGRAMS };
// The operator's VMMs need KVM, so tests/nested-contract runs this file for each, on the nested host.
const names = REGISTERED_RUNTIMES.filter((name) =>
  RUNTIME_UNDER_TEST ? name === RUNTIME_UNDER_TEST : !RUST_VMMS.some((driver) => driver.name === name),
);
const newRuntimes = (slots) =>
  new Runtimes(
    makeRuntimes({ host: folder.host, slots, dir, acceleration: RUNTIME_UNDER_TEST ? "kvm" : "auto", runsc, vmms }),
  );

beforeAll(async () => {
  folder = await openDataFolder(dir, assets, createLogger("node", "silent"));
  const { host, journal, network } = folder;
  await makeCgroupRoot(journal.cgroupRoot, host.launcher);
  const block = await network.takeBlock();
  await network.open(block, []);
  const slots = new Slots(journal, network, new SlotNumbers(block));
  services = {
    ...folder,
    slots,
    runtimes: newRuntimes(slots),
    images: new Images(new Map([["base", async () => baseImageDir]]), host),
    egress: new EgressPolicies(network),
    queue: new StartQueue(60_000),
    closing: new AbortController().signal,
  };
  const wanted = names.filter((name) => capabilitiesOf(name).ownKernel);
  await services.runtimes.fingerprint({ oneOrganization: true, wanted });
});

afterAll(async () => {
  await folder[Symbol.asyncDispose]();
  await eraseNode(dir, assets);
  rmSync(dir, { recursive: true });
});

for (const name of names)
  runtimeContract(
    name,
    capabilitiesOf(name),
    () => services,
    () => newRuntimes(services.slots),
  );
