import { expect, test } from "vitest";
import { capabilitiesOf, REGISTERED_RUNTIMES } from "./registry.ts";
import { Runtimes } from "./runtimes.ts";

/** `found` gives each runtime's acceleration on the host. One that isn't there is unusable. */
async function offering(found, wanted) {
  const runtimes = new Runtimes(
    REGISTERED_RUNTIMES.map((name) => ({
      name,
      capabilities: capabilitiesOf(name),
      fingerprint: async () =>
        found[name] ? { usable: true, acceleration: found[name] } : { usable: false, reason: `no ${name}` },
    })),
  );
  await runtimes.fingerprint({ oneOrganization: false, wanted });
  return runtimes;
}
const namesOf = async (...args) => (await offering(...args)).offered.map(({ name }) => name);

test("`auto` is a VMM under KVM, and else gVisor before any emulated VMM", async () => {
  expect(await namesOf({ qemu: "kvm" }, "auto")).toEqual(["qemu"]);
  expect(await namesOf({ qemu: "kvm", "cloud-hypervisor": "kvm", firecracker: "kvm" }, "auto")).toEqual([
    "firecracker",
    "cloud-hypervisor",
    "qemu",
  ]);
  expect(await namesOf({ qemu: "emulated", gvisor: "native" }, "auto")).toEqual(["gvisor", "qemu"]);
  expect(await namesOf({ gvisor: "native" }, "auto")).toEqual(["gvisor"]);
  await expect(namesOf({ qemu: "emulated" }, "auto")).rejects.toThrow("no gvisor");
});

test("a list is offered in its order or not at all, and no list means QEMU", async () => {
  const both = { qemu: "emulated", gvisor: "native" };
  expect(await namesOf(both, ["qemu", "gvisor"])).toEqual(["qemu", "gvisor"]);
  expect(await namesOf(both)).toEqual(["qemu"]);
  await expect(namesOf({ qemu: "kvm" }, ["qemu", "gvisor"])).rejects.toThrow("no gvisor");
});

test("a volume or an init passes gVisor by, unless that is named", async () => {
  const runtimes = await offering({ qemu: "emulated", gvisor: "native" }, "auto");
  const plain = { shape: { isolation: "dedicated" } };
  expect(runtimes.choose(plain).name).toBe("gvisor");
  expect(runtimes.choose({ ...plain, volumes: [{}] }).name).toBe("qemu");
  expect(runtimes.choose(plain, { init: "/sbin/init" }).name).toBe("qemu");
  expect(() => runtimes.choose({ ...plain, runtime: "gvisor", volumes: [{}] })).toThrow(
    expect.objectContaining({ code: "placement_unmet", message: expect.stringContaining("qemu") }),
  );
});
