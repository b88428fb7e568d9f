import { expect, test } from "vitest";
import { specFor } from "./specs.ts";

const make = (asked, source) => specFor("org", { env: {}, ...asked }, source);

test("a copy may name another VMM only for the disk alone", () => {
  const source = make({ runtime: "firecracker" });
  expect(make({ diskOnly: true }, source).runtime).toBe("firecracker");
  expect(make({ runtime: "qemu", diskOnly: true }, source).runtime).toBe("qemu");
  expect(() => make({ runtime: "qemu" }, source)).toThrow("memory: false");
  expect(() => make({ runtime: "gvisor", diskOnly: true }, source)).toThrow(/Leave runtime out\.$/);
});

test("nested virtualization takes a kernel of its own, and a copy can neither gain nor lose it", () => {
  const nested = make({ isolation: "shared", nestedVirtualization: true });
  expect(make({}, nested).shape).toMatchObject({ isolation: "dedicated", nestedVirtualization: true });
  expect(() => make({ nestedVirtualization: false }, nested)).toThrow("which is true");
  expect(() => make({ nestedVirtualization: true }, make({}))).toThrow("which is false");
  expect(make({ nestedVirtualization: false }, make({})).shape).toEqual(make({}).shape);
});
