// The real agents, against mock models that have the makers' host names in a namespace with no route out.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Secrets } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { env, runExample, runPythonExample } from "../support/example.ts";
import { run, SCRATCH, TOP } from "../support/host.ts";
import { MODEL_KEY, MODELS } from "../support/mock-models.mjs";
import { cluster, sh } from "../support/shared-cluster.ts";

const AGENTS = [
  { agent: "claude", host: "api.anthropic.com" },
  { agent: "codex", host: "api.openai.com", model: "gpt-5.5" },
  { agent: "gemini", host: "generativelanguage.googleapis.com", model: "gemini-2.5-pro" },
  { agent: "opencode", host: "api.anthropic.com", model: "anthropic/claude-sonnet-4-5" },
];
// Codex first says that the mock takes no WebSocket.
const ANSWERED = { stopReason: "end_turn", text: expect.stringMatching(/^(Warning: .*\n\n)?It printed ran-42\.$/) };
const secrets = new Secrets(cluster.connection);
const work = mkdtempSync(`${SCRATCH}/kilnbox-agents-`);
beforeAll(async () => {
  for (const [host, { header, value }] of Object.entries(MODELS))
    await secrets.set(host, { header, value, hosts: [host] });
});
afterAll(async () => {
  rmSync(work, { recursive: true });
  for (const host of Object.keys(MODELS)) await secrets.delete(host);
});

/**
 * It gets the text in two halves, so that it never has the whole itself. It needs the shared tier: under gVisor, to
 * read a page that was never used takes memory.
 */
const SEARCH = `
import glob, os, re, sys
pattern, found = re.compile(f"{sys.argv[1]}(?={sys.argv[2]})".encode()), set()
for process in glob.glob("/proc/[0-9]*"):
    try:
        if pattern.search(open(f"{process}/environ", "rb").read()): found.add("environment")
        with open(f"{process}/mem", "rb", 0) as memory:
            for start, end in re.findall(r"(\\w+)-(\\w+) rw", open(f"{process}/maps").read()):
                if int(end, 16) - int(start, 16) <= 2**30 and pattern.search(os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))):
                    found.add("memory")
    except OSError: pass
for top in ["/etc", "/root", "/home", "/tmp", "/var/lib", "/var/log", "/run", "/workspace", "/dev/shm"]:
    for folder, _, names in os.walk(top):
        for path in [os.path.join(folder, name) for name in names]:
            if os.path.isfile(path) and pattern.search(open(path, "rb").read()): found.add("files")
print(*sorted(found))`;
async function placesOf(box, text) {
  const { stdout, stderr } = await box.commands.run(["python3", "-c", SEARCH, text.slice(0, 8), text.slice(8)]);
  return (stdout + stderr).trim();
}

describe.each(AGENTS)("$agent", ({ agent, host, model }) => {
  async function start(settings, options) {
    const box = await cluster.create({ image: "agents", isolation: "shared", egress: { allow: [host] }, ...settings });
    await box.files.mkdir("/workspace");
    await box.files.write("/etc/mock.pem", readFileSync(inject("worldCaFile")));
    return {
      box,
      session: await box.agents.start(agent, { cwd: "/workspace", model, ...options }),
      [Symbol.asyncDispose]: () => box.kill(),
    };
  }

  test("asks, edits a file and runs a command, never has its key, and remembers the turn after a boot", async () => {
    await using started = await start({ secrets: [{ name: host }] }, { permissions: "ask" });
    const [{ box, session }, events, asked] = [started, [], []];
    expect(await box.agents.list()).toContainEqual({ name: agent, version: expect.stringMatching(/^\d+\./) });
    const onPermission = ({ kind }) => asked.push(kind) > 0;
    const result = await session.run("Write the answer.", { onEvent: (each) => events.push(each), onPermission });
    const shown = JSON.stringify(events, null, 1);
    expect(result, shown).toEqual(ANSWERED);
    expect([await sh(box, "cat /workspace/copy.txt"), asked], shown).toEqual(["42", ["edit", "execute"]]);
    expect(events.find(({ diff }) => diff)?.diff).toMatchObject({ path: "/workspace/answer.txt", newText: "42\n" });
    expect(await placesOf(box, "added-by-kilnbox")).toBe("environment files memory");
    expect(await placesOf(box, MODEL_KEY)).toBe("");

    await box.pause({ memory: false });
    await box.resume({ memory: false });
    expect(await session.run("What did it print?")).toEqual(ANSWERED);
  });

  test("says that it lacks its key", async () => {
    // With no secret, the sandbox talks to the mock directly, and so must trust its CA.
    await using started = await start({
      env: { NODE_EXTRA_CA_CERTS: "/etc/mock.pem", SSL_CERT_FILE: "/etc/mock.pem" },
    });
    expect(await started.session.run("Write the answer.")).toMatchObject({
      stopReason: "failed",
      failure: { kind: "unauthenticated", message: expect.stringContaining("Give the sandbox a secret") },
    });
  });
});

test.each(AGENTS.slice(1, 2))("`agent run $agent` leaves a patch that applies", async ({ agent, host, model }) => {
  const cwd = mkdtempSync(`${work}/`);
  const script = `git init -q && echo 'grep -x 42 answer.txt' >test.sh
    kilnbox agent run ${agent} "fix the failing test" --copy . --check 'sh test.sh' --secret ${host} --allow ${host} ${model ? `--model ${model}` : ""}
    git apply ${agent}-*.patch`;
  const { code, stdout, stderr } = await run(["bash", "-ec", script], { env, cwd });
  expect([code, stdout], stderr).toEqual([0, expect.stringMatching(/^1 +finished +passed +\S+ +2 files changed/m)]);
  expect(stderr).toContain("It printed ran-42.");
  expect(readFileSync(`${cwd}/answer.txt`, "utf8")).toBe("42\n");
});

test("the examples of docs/coding-agents.md", async () => {
  const [recipe] = /## A coding agent.*?\n## /s.exec(readFileSync(`${TOP}docs/recipes.md`, "utf8"));
  const page = recipe + readFileSync(`${TOP}docs/coding-agents.md`, "utf8");
  const block = (kind) => new RegExp(`^\`\`\`${kind}\n(.*?)^\`\`\``, "ms").exec(page)[1];
  const cwd = mkdtempSync(`${work}/`);
  writeFileSync(`${cwd}/package.json`, JSON.stringify({ scripts: { test: "grep -x 42 answer.txt" } }));
  const shell = await run(["bash", "-ec", `git init -q\n${block("sh")}`], {
    env: { ...env, ANTHROPIC_API_KEY: MODEL_KEY },
    cwd,
  });
  expect(shell.code, shell.stderr).toBe(0);
  writeFileSync(`${work}/example.mts`, block("ts"));
  await runExample(`${work}/example.mts`, work);
  await runPythonExample(block("python"));
  await secrets.delete("anthropic");
});
