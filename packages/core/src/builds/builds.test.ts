import fc from "fast-check";
import { expect, test } from "vitest";
import { refusal } from "../../../../tests/support/refusal.ts";
import { Dockerfile } from "./dockerfile.ts";
import { configFrom } from "./oci-config.ts";

test("a step's line is found through stages, comments, continuations, heredocs, CRLF and a BOM", () => {
  const instruction = fc.constantFrom("RUN a", "run a \\\n# FROM b\n  c", "RUN <<END\nFROM a\nEND", "  COPY a b");
  const stages = fc.array(fc.array(fc.tuple(fc.constantFrom("", "\n", "# RUN a\n"), instruction), { maxLength: 4 }), {
    minLength: 1,
    maxLength: 3,
  });
  fc.assert(
    fc.property(stages, fc.constantFrom("", "\uFEFF"), fc.constantFrom("\n", "\r\n", "\r"), (all, mark, end) => {
      let text = "ARG A\n";
      const expected = all.flatMap((steps, stage) =>
        [["", "FROM a"], ...steps].map(([before, step], index) => {
          const line = (text + before).split("\n").length;
          text += `${before}${step}\n`;
          return [`${all.length > 1 ? `[${stage + 1}/${all.length}] ` : ""}STEP ${index + 1}/9: x`, line];
        }),
      );
      const dockerfile = new Dockerfile(mark + text.replaceAll("\n", end));
      expect(dockerfile.text).toBe(text);
      for (const [output, line] of expected) {
        dockerfile.follow(output);
        expect(dockerfile.line).toBe(line);
      }
    }),
    { seed: 9 },
  );
});

test("only a FROM or a --from names a parent", () => {
  const { text, parents } = new Dockerfile(
    "from --platform=x kilnbox.local/a:1 AS b\nCOPY --from=kilnbox.local/c d e\nRUN echo from kilnbox.local/f",
  );
  expect([parents, text.match(/localhost\/\w+/g)]).toEqual([
    ["a:1", "c"],
    ["localhost/parent0", "localhost/parent1"],
  ]);
});

test("an image boots its init, and has an engine's folder on plain ext4, only if it says so", () => {
  const of = (config) => configFrom(JSON.stringify({ config }), undefined);
  const Volumes = { "/var/lib/docker/": {}, "/data": {}, "/var/lib/docker/../..": {} };
  expect(of({ Cmd: ["/lib/systemd/systemd"], Volumes })).toMatchObject({
    init: "/lib/systemd/systemd",
    plain: ["/var/lib/docker"],
  });
  expect(of({ Entrypoint: ["/tini"], Cmd: ["/sbin/init"] })).toMatchObject({
    init: undefined,
    plain: [],
    user: "root",
  });
  expect(() => of({ Env: ["A=\0"] })).toThrow(refusal("build_failed", "isn't as OCI has it"));
});

test("COPY's newer flags are put in words that buildah knows, and every line keeps its number", () => {
  const { text, copies } = new Dockerfile(
    'FROM a AS one\nCOPY --link a b\nCOPY --parents --chown=1 \\\n  x/*.json y /app\nFROM b\nCOPY --from=one --parents ["/a b", "."]',
  );
  expect(text.replace(/ +/g, " ").split("\n")).toEqual([
    ...["FROM a AS one", "COPY a b", 'COPY --from=staged-0 --chown=1 ["/","/app/"]', ""],
    ...["FROM b", 'COPY --from=staged-1 ["/","./"]'],
  ]);
  expect(copies).toEqual([
    { from: ["context", ""], patterns: ["x/*.json", "y"] },
    { from: ["stage", "one"], patterns: ["/a b"] },
  ]);
  expect(() => new Dockerfile("FROM a\nCOPY --parents $A b")).toThrow(refusal("build_failed", "Line 2"));
});

test.each([
  ["FROM kilnbox.local/base AS a\nRUN b\nFROM a\nCOPY --from=0 c d", true],
  ["FROM debian", false],
  ["FROM debian AS debian", false],
  ["FROM scratch\nADD http://a.test/b c", false],
  ["FROM scratch\nCOPY --from=debian a b", false],
  ["FROM scratch\nRUN --mount=type=bind,from=debian,target=/a b", false],
])("whether an earlier result can stand for %j without asking buildah: %s", (text, expected) => {
  expect(new Dockerfile(text).selfContained).toBe(expected);
});

test("an image's own command starts in / unless it has a WORKDIR, as under Docker", () => {
  const startOf = (config, start) => configFrom(JSON.stringify({ config: { Cmd: ["a"], ...config } }), start).start.cwd;
  expect([startOf({}, {}), startOf({ WorkingDir: "/srv" }, {}), startOf({}, { cmd: "b" })]).toEqual([
    "/",
    "/srv",
    undefined,
  ]);
});
