import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { commaSeparated, durationMs, ipv4Range, poolSize } from "./flags.ts";
import { printable, shellQuote } from "./terminal.ts";

fc.configureGlobal({ seed: 3, numRuns: 500 });

test("a duration needs its unit", () => {
  expect(["500ms", "1.5s", "5 m", "2h", "1d"].map(durationMs)).toEqual([500, 1500, 300_000, 7_200_000, 86_400_000]);
  for (const text of ["5", "0s", "-1s", "1w", "s", ""]) expect(() => durationMs(text), text).toThrow("unit");
});

test("pools add up over flags and lists", () => {
  expect(commaSeparated(poolSize)("shared=3, hardened=0", { dedicated: 1 })).toEqual({
    dedicated: 1,
    shared: 3,
    hardened: 0,
  });
  for (const text of ["shared", "vm=1", "shared=-1", "shared=1=2", "shared=1.5"])
    expect(() => poolSize(text), text).toThrow();
});

test("nothing but an address range can get into a firewall rule", () => {
  const pieces = fc.array(
    fc.constantFrom("10", "0", "256", "010", ".", "10.0.0.1", "/", "8", "33", " ", "\n", "}", ";", "accept"),
    { maxLength: 8 },
  );
  fc.assert(
    fc.property(pieces, (parts) => {
      let range;
      try {
        [range] = ipv4Range(parts.join(""));
      } catch {
        return;
      }
      expect(range).toMatch(/^((0|[1-9]\d{0,2})[./]){4}([12]?\d|3[0-2])$/);
    }),
    { examples: [[["10.0.0.1"]], [["10.0.0.1", "/", "8", "\n"]]] },
  );
});

test("quoted text is the same text to a shell, and printable text has no control characters", () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(..."a '\"$`\\\n*~!;#=é\x1b") }), 300);
  expect(execFileSync("bash", ["-c", `printf '%s\\0' ${words.map(shellQuote).join(" ")}`], { encoding: "utf8" })).toBe(
    `${words.join("\0")}\0`,
  );
  expect(words.map(printable).join("")).not.toMatch(/\p{Cc}/u);
});
