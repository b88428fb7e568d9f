import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createLogger } from "@kilnbox/telemetry";
import { afterAll, beforeAll } from "vitest";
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
import { capabilitiesOf, makeRuntimes, REGISTERED_RUNTIMES } from "./registry.ts";
import { Runtimes } from "./runtimes.ts";

const [cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir] = process.env.KILNBOX_TEST_ASSETS.split("\n");
const assets = new Assets({ cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir });
const dir = mkdtempSync(join("/var/tmp", "kilnbox-contract-"));
let folder;
let services;

const runsc = { build: async () => process.env.KILNBOX_TEST_RUNSC };
const newRuntimes = (slots) =>
  new Runtimes(makeRuntimes({ host: folder.host, slots, dir, acceleration: "auto", runsc }));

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
  const wanted = REGISTERED_RUNTIMES.filter((name) => capabilitiesOf(name).ownKernel);
  await services.runtimes.fingerprint({ oneOrganization: true, wanted });
});

afterAll(async () => {
  await folder[Symbol.asyncDispose]();
  await eraseNode(dir, assets);
  rmSync(dir, { recursive: true });
});

for (const name of REGISTERED_RUNTIMES)
  runtimeContract(
    name,
    capabilitiesOf(name),
    () => services,
    () => newRuntimes(services.slots),
  );
