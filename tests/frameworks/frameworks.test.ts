// Other people's frameworks, through their stock E2B back ends with nothing of ours but what `kilnbox env` prints, and through our adapters.
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KILNBOX, quote, run, SCRATCH, TOP } from "../support/host.ts";
import { cluster } from "../support/shared-cluster.ts";

const { KILNBOX_TEST_FRAMEWORKS: INSTALLED, KILNBOX_TEST_E2B_CLIENTS: CLIENTS } = process.env;
const HERE = `${TOP}tests/frameworks`;
const home = mkdtempSync(`${SCRATCH}/kilnbox-frameworks-`);

/** Stands in for a model: it asks for one command, and then repeats that command's output. */
const model = createServer(async (request, response) => {
  const { output: printed } = (await json(request)).input.find(({ type }) => type === "function_call_output") ?? {};
  const call = {
    type: "function_call",
    call_id: "c1",
    name: "exec_command",
    arguments: '{"cmd": "echo $PWD $(cat notes/*)"}',
  };
  const text = { type: "output_text", text: JSON.stringify(printed), annotations: [] };
  const item = printed ? { type: "message", role: "assistant", content: [text] } : call;
  const answer = {
    id: "r1",
    object: "response",
    created_at: 0,
    model: "mock",
    output: [{ id: "i1", status: "completed", ...item }],
  };
  response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
});
beforeAll(async () => {
  await once(model.listen(0, "127.0.0.1"), "listening");
  const install = `python3 -m pip install --no-index --no-deps --no-build-isolation --target sdk ${quote(`${TOP}sdks/python`)}`;
  await use("tools", install);
});
afterAll(async () => {
  model.close();
  rmSync(home, { recursive: true });
  for (const { name } of await cluster.images.list()) await cluster.images.delete(name);
  for (const state of ["running", "paused"]) await Sandbox.killAll({ ...cluster.connection, state });
});

async function use(framework, line, cwd = home) {
  const env = {
    PATH: `${INSTALLED}/python/bin:${CLIENTS}/node/bin:${process.env.PATH}`,
    HOME: home,
    PYTHONPATH: `${home}/sdk:${INSTALLED}/${framework}`,
    HARBOR_TELEMETRY: "off",
    LANGSMITH_TRACING: "false",
    PYTHONPYCACHEPREFIX: `${home}/compiled`,
    OPENAI_BASE_URL: `http://127.0.0.1:${model.address().port}`,
    OPENAI_API_KEY: "none",
    OPENAI_AGENTS_DISABLE_TRACING: "1",
  };
  const variables = `eval "$(PATH=${quote(process.env.PATH)} ${KILNBOX} env --data-dir ${quote(cluster.dir)})"`;
  const { code, stdout, stderr } = await run(["bash", "-c", `${variables}; exec timeout 580 ${line}`], { env, cwd });
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

test("the OpenAI Agents SDK for Python", async () => {
  expect(await use("agents", `python3 ${quote(`${HERE}/run_agent.py`)}`)).toContain("/workspace 42");
});

test("the OpenAI Agents SDK for JavaScript", async () => {
  const line = `node --input-type=module <${quote(`${HERE}/run-agent.mjs`)}`;
  expect(await use("agents", line, INSTALLED)).toContain("/workspace 42");
});

test("Harbor builds a task's image, runs its solution, and verifies that", async () => {
  const harbor = `python3 -c 'from harbor.cli.main import app; app()'`;
  const printed = await use(
    "harbor",
    `${harbor} run --path ${quote(`${HERE}/harbor-task`)} --agent oracle --env e2b --job-name job`,
  );
  const [trial] = readdirSync(`${home}/jobs/job`).filter((name) => name.startsWith("harbor-task"));
  const result = JSON.parse(readFileSync(`${home}/jobs/job/${trial}/result.json`, "utf8"));
  expect([result.exception_info, result.verifier_result?.rewards], printed).toEqual([null, { reward: 1 }]);
});

test("Inspect's self_check passes, but for the checks that docs/e2b.md lists", async () => {
  const outcomes = JSON.parse(await use("inspect", `python3 ${quote(`${HERE}/self_check.py`)}`));
  const listed = readFileSync(`${TOP}docs/e2b.md`, "utf8").match(/\btest_\w+/g) ?? [];
  const failures = Object.entries(outcomes).filter(([, failure]) => failure);
  expect(Object.keys(outcomes).length).toBeGreaterThan(40);
  expect(failures.map(([name]) => name).sort(), JSON.stringify(failures, null, 1)).toEqual(listed.sort());
});

describe("by the Python SDK's adapters", () => {
  const native = (name) => quote(`${HERE}/native/${name}`);

  test("Inspect passes all of its self_check, and starts an eval's samples from one snapshot, offline", async () => {
    const { checks, ...evaluated } = JSON.parse(await use("inspect", `python3 ${native("inspect_eval.py")}`));
    expect(Object.keys(checks).length).toBeGreaterThan(40);
    expect(Object.entries(checks).filter(([, failure]) => failure)).toEqual([]);
    expect(evaluated).toEqual({ error: null, printed: [1, 2].map((n) => `once\nsample ${n}\nclosed\n`) });
    expect(await cluster.snapshots.list()).toEqual([]);
  });

  test.each([
    ["deepagents-0.6", ""],
    ["deepagents", ", 7 xfailed"],
  ])("%s passes langchain-tests' sandbox suite, and runs an agent in a fork", async (framework, outdated) => {
    const line = `python3 -m pytest -q --tb=short -pno:cacheprovider --asyncio-mode=auto ${native("test_deepagents.py")}`;
    expect(await use(framework, line)).toMatch(new RegExp(`^\\d\\d+ passed${outdated}(, \\d+ warnings?)? in`, "m"));
  });

  test("Harbor runs a task with its oracle, under the task's network policy", async () => {
    const printed = await use(
      "harbor",
      `python3 -c 'from harbor.cli.main import app; app()' run --path ${native("harbor-task")} --agent oracle --job-name native \
        --env kilnbox.adapters.harbor:KilnboxEnvironment --environment-kwarg isolation=shared`,
    );
    const [trial] = readdirSync(`${home}/jobs/native`).filter((name) => name.startsWith("harbor-task"));
    const result = JSON.parse(readFileSync(`${home}/jobs/native/${trial}/result.json`, "utf8"));
    expect([result.exception_info, result.verifier_result?.rewards], printed).toEqual([null, { reward: 1 }]);
  });

  test("the OpenAI Agents SDK runs an agent, and resumes a session", async () => {
    const printed = await use("agents", `python3 ${native("openai_agent.py")}`);
    expect(printed).toContain("/workspace 42");
    expect(printed).toContain("kept closed same user\nkept closed new user\n");
  });

  test.each(
    Object.entries({ inspect: "inspect", deepagents: "deepagents", harbor: "harbor", agents: "openai_agents" }),
  )("the adapter for %s has its framework's types", async (framework, module) => {
    const line = `env PYTHONPATH=${INSTALLED}/${framework}:${INSTALLED}/tools python3 -m mypy --python-version 3.13 --cache-dir /dev/null`;
    expect(await use(framework, `${line} src/kilnbox/adapters/${module}.py`, `${TOP}sdks/python`)).toContain("Success");
  });
});
