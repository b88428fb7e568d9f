import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { CLOUD_HYPERVISOR } from "../cloud-hypervisor/cloud-hypervisor.ts";
import { FIRECRACKER } from "../firecracker/firecracker.ts";
import { examineProgram } from "./program.ts";

const dir = mkdtempSync(join(tmpdir(), "kilnbox-program-"));
afterAll(() => rmSync(dir, { recursive: true }));

/** A program that prints this version, or else answers on its API socket with no seccomp filter. */
function standIn(printed, mode = 0o755) {
  const path = join(dir, `${printed.replace(/\W/g, "")}.cjs`);
  const serve = `require("http").createServer((_, answer) => answer.end("{}")).listen(process.argv[3])`;
  writeFileSync(path, `#!${process.execPath}\nprocess.argv[2] === "--version" ? console.log("${printed}") : ${serve}`, {
    mode,
  });
  return path;
}

test("a program that is missing, is something else, can't be run or is too old is refused, with the remedy", async () => {
  const cases = [
    [join(dir, "absent"), "isn't at"],
    [standIn("Firecracker v1.16.1"), "isn't Cloud Hypervisor"],
    [standIn("cloud-hypervisor v53.1", 0o644), "make it executable"],
    [standIn("cloud-hypervisor v9.0"), "needs 53.0 or later"],
  ];
  for (const [path, cause] of cases) {
    const examining = examineProgram(CLOUD_HYPERVISOR, path, {});
    await expect(examining).rejects.toThrow(cause);
    await expect(examining).rejects.toThrow("Give --cloud-hypervisor");
  }
  await expect(examineProgram(FIRECRACKER, standIn("Firecracker v1.9.0"), {})).rejects.toThrow("needs 1.16 or later");
});

test("a later series than the tested one is accepted, and said to be untested", async () => {
  const examine = (version) => examineProgram(CLOUD_HYPERVISOR, standIn(`cloud-hypervisor v${version}`), {});
  expect(await examine("53.0")).toEqual({ version: "53.0", untested: false, hasSeccomp: true });
  expect(await examine("100.0")).toMatchObject({ untested: true });
});

test.runIf(process.platform === "linux")(
  "a Firecracker with no seccomp filter is refused, unless the operator insists",
  async () => {
    const path = standIn("Firecracker v1.16.2");
    await expect(examineProgram(FIRECRACKER, path, {})).rejects.toThrow("--unsafe-without-seccomp");
    expect(await examineProgram(FIRECRACKER, path, { withoutSeccomp: true })).toEqual({
      version: "1.16.2",
      untested: false,
      hasSeccomp: false,
    });
  },
);
