import { expect, test } from "vitest";
import { cpuObjection } from "./guest-cpu.ts";

const guestCpu = new Map(Object.entries({ avx2: true, "sha-ni": true, rtm: false, monitor: false }));
const vmm = (flags, features, changes) => ({
  runtime: "runtime/a",
  acceleration: "kvm",
  cpu: { model: "GenuineIntel/6/85", flags },
  features,
  ...changes,
});
const own = vmm(["avx2", "sha_ni", "monitor"], ["avx2", "sha-ni"]);

test.each([
  ["a flag of the host's kernel has gone", vmm(["avx2", "invpcid_single"], ["avx2", "sha-ni"]), undefined],
  ["the guest could now see more", vmm(["avx2"], ["avx2"]), undefined],
  ["a feature that the guest saw has gone", vmm(["avx2", "rtm"], ["avx2", "rtm"]), expect.stringContaining("(rtm)")],
  ["the first release saved it, and a kernel's flag has gone", vmm(["sha_ni", "monitor", "invpcid_single"]), undefined],
  ["the first release saved it, and a feature has gone", vmm(["avx2", "rtm"]), expect.stringContaining("(rtm)")],
  [
    "the model differs",
    vmm([], [], { cpu: { model: "AuthenticAMD/25/1", flags: [] } }),
    expect.stringContaining("model"),
  ],
  ["it was emulated", vmm([], [], { acceleration: "emulated" }), expect.stringContaining("acceleration")],
])("saved memory is judged by what its guest saw, when %s", (_, saved, objection) => {
  expect(cpuObjection(saved, own, guestCpu)).toEqual(objection);
});
