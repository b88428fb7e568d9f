import { expect, test } from "vitest";
import { accelerationToCompare, requireFittingPrograms, runtimeList, wantedRuntimes } from "./runtime-flags.ts";

test("a list of runtimes keeps its order, and names nothing else", () => {
  expect(["auto", "gvisor, qemu,gvisor"].map(runtimeList)).toEqual(["auto", ["gvisor", "qemu"]]);
  for (const text of ["", "runc", "auto,qemu", "qemu,"]) expect(() => runtimeList(text), text).toThrow("Give auto");
});

test("with no list, a node prefers the VMMs that it is given, and keeps QEMU", () => {
  expect(wantedRuntimes({})).toEqual(["qemu"]);
  expect(wantedRuntimes({ cloudHypervisor: "/c", firecracker: "/f" })).toEqual([
    "firecracker",
    "cloud-hypervisor",
    "qemu",
  ]);
});

test("a program that nothing would use is refused, and so is a VMM that has none", () => {
  const refused = [
    [{ runsc: "/r" }, "--reset runsc"],
    [{ runtime: ["qemu"], cloudHypervisor: "/c" }, "--reset cloud-hypervisor"],
    [{ runtime: ["firecracker"] }, "Give its path with --firecracker"],
    [{ cloudHypervisor: "/c", unsafeWithoutSeccomp: true }, "--firecracker names"],
  ];
  for (const [flags, remedy] of refused) expect(() => requireFittingPrograms(flags)).toThrow(remedy);
  for (const flags of [{ runtime: ["gvisor"] }, { runtime: "auto", runsc: "/r", firecracker: "/f" }])
    expect(() => requireFittingPrograms(flags)).not.toThrow();
});

test("QEMU is never emulated in a comparison with a VMM that needs KVM", () => {
  const lists = ["qemu,firecracker", "cloud-hypervisor,qemu", "qemu,gvisor"];
  expect(lists.map((list) => accelerationToCompare(runtimeList(list)))).toEqual(["kvm", "kvm", "auto"]);
});
