import { Sandbox } from "@kilnbox/sdk";
import { continueTrace } from "@kilnbox/telemetry";
import { callOptions } from "@kilnbox/transport";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { startRelay } from "./support/relay.ts";
import { FULL, scaled } from "./support/scale.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { capabilitiesOf, NATIVE_SPEED_TIERS, testAtNativeSpeed } from "./support/tiers.ts";

async function value(box, code, options) {
  const { results, error } = await box.runCode(code, options);
  expect(error).toBe(null);
  return results.find(({ main }) => main)?.text;
}

describe.each(NATIVE_SPEED_TIERS)("%s", (isolation) => {
  const { nativeSpeed, bootsLinux } = capabilitiesOf(isolation);
  const slowTest = testAtNativeSpeed(isolation);
  let box;
  const interpreter = { isolation, image: "code-interpreter" };
  beforeAll(async () => {
    box = await cluster.create({ ...interpreter, env: { FROM_SANDBOX: "yes" } });
  }, 10 * 60_000);
  afterAll(() => box.kill());

  test("Python is a Jupyter kernel that keeps state, awaits, and shows where an error was", async () => {
    expect(await box.runCode("import asyncio, os, sys\nx = 21")).toMatchObject({
      contextId: "python",
      results: [],
      stdout: "",
      error: null,
      stateLost: false,
    });
    expect(await value(box, "await asyncio.sleep(0)\nx * 2")).toBe("42");
    expect(await value(box, "type(get_ipython().kernel).__module__, os.environ['FROM_SANDBOX']")).toBe(
      "('ipykernel.ipkernel', 'yes')",
    );
    const failed = await box.runCode(
      "print('out'); print('err', file=sys.stderr); os.system('echo child')\ndef f(): 1 / 0\nf()",
    );
    expect([failed.stdout, failed.stderr]).toEqual(["out\nchild\n", "err\n"]);
    expect(failed.error).toEqual({
      name: "ZeroDivisionError",
      value: "division by zero",
      traceback: expect.stringContaining("def f(): 1 / 0"),
    });
    expect(failed.error.traceback).not.toContain("\x1b");
  });

  test("output streams while the cell runs, and the cell runs once across a cut connection", async () => {
    using relay = await startRelay(cluster.url);
    const far = await Sandbox.connect(box.id, { ...cluster.connection, url: relay.url });
    const code =
      "import os, time\nruns = globals().get('runs', 0) + 1\nprint('waiting')\nwhile not os.path.exists('/tmp/go'): time.sleep(0.05)\nprint('on')\nruns";
    const onStdout = (text) => text.includes("waiting") && (relay.cut() ?? box.files.write("/tmp/go", ""));
    expect(await far.runCode(code, { onStdout })).toMatchObject({ stdout: "waiting\non\n", results: [{ text: "1" }] });
  });

  slowTest("a DataFrame is HTML and data, and each plotting cell has its one PNG", async () => {
    const [frame] = (await box.runCode("import pandas as pd\npd.DataFrame({'n': [1, 2], 's': ['é', None]})")).results;
    expect(frame).toMatchObject({
      main: true,
      html: expect.stringContaining("<table"),
      data: {
        columns: ["n", "s"],
        data: [
          [1, "é"],
          [2, null],
        ],
      },
    });
    for (let n = 0; n < scaled(20, 500); n++) {
      const { results, error } = await box.runCode(
        `import matplotlib.pyplot as plt\nplt.figure(figsize=(1, 1)).add_subplot(xticks=[], yticks=[]).plot([0, ${n}]); plt.show()`,
      );
      expect([error, results.map(({ png }) => Buffer.from(png, "base64").toString("latin1", 1, 4))]).toEqual([
        null,
        ["PNG"],
      ]);
    }
  });

  slowTest("floods of output and of results are cut, and counted", async () => {
    const result = await box.runCode(
      "from IPython.display import HTML\nprint('x' * 3_000_000)\nfor _ in range(3): display(HTML('y' * 3_000_000))\n1 / 0",
    );
    expect([result.results.length, result.error.name]).toEqual([2, "ZeroDivisionError"]);
    expect(result.stdout.length + result.omittedBytes).toBeGreaterThan(6_000_000);
    expect(result.stdout.length).toBeLessThan(1_200_000);
  });

  test("clones of one kernel draw different numbers", async () => {
    await using other = await cluster.create(interpreter);
    await using third = await cluster.create(interpreter);
    if (bootsLinux) expect(await other.contexts.list()).toEqual([{ id: "python", language: "python", busy: false }]);
    const draw = (each) =>
      value(each, "import random, numpy\nrandom.random(), numpy.random.rand()").then((text) => text.match(/[\d.]+/g));
    expect(new Set([...(await draw(other)), ...(await draw(third))]).size).toBe(4);
  });

  const LANGUAGES = {
    python: {
      set: "x = 42",
      read: "print(globals().get('x', 'unset'))",
      loop: "print('in', flush=True)\nwhile True: pass",
      flood: "while True: print('in', flush=True)",
      die: "import os; os._exit(1)",
    },
    javascript: {
      set: "let x = await 42",
      read: "console.log(typeof x === 'undefined' ? 'unset' : x)",
      loop: "console.log('in'); for (;;);",
      flood: "for (;;) { console.log('in'); console.error('in'); }",
      die: "process.exit(1)",
    },
    bash: {
      set: "declare x=42",
      read: "[[ $x ]] && echo $x || echo unset",
      loop: "echo in; while :; do sleep 1; done",
      flood: "while :; do echo in; done",
      die: "exit",
    },
  };

  test.each(Object.entries(LANGUAGES))(
    "%s keeps state through a timeout and an interrupt, and says when it is lost",
    async (language, cells) => {
      const run = (code, options) => box.runCode(code, { language, ...options });
      await run(cells.set);
      expect(await run(cells.loop, { timeoutMs: 2000 })).toMatchObject({
        stdout: "in\n",
        timedOut: true,
        stateLost: false,
      });
      const interrupted = await run(cells.loop, { onStdout: () => box.contexts.interrupt(language) });
      expect(interrupted).toMatchObject({
        timedOut: false,
        stateLost: false,
        error: { name: expect.stringMatching(/Interrupt|ExitCode/) },
      });
      expect(await run(cells.read)).toMatchObject({ stdout: "42\n", error: null });
      // Emulated, Python takes a quarter of a minute to start again.
      if (!nativeSpeed && language === "python") return;
      expect(await run(cells.die)).toMatchObject({ stateLost: true, error: { name: "InterpreterDied" } });
      expect(await run(cells.read)).toMatchObject({ stdout: "unset\n", stateLost: false });
    },
  );

  slowTest("a cell that is interrupted while it prints leaves its context able to print", async () => {
    for (const [language, { set, read, flood }] of Object.entries(LANGUAGES)) {
      await box.runCode(set, { language });
      for (let n = 0; n < 5; n++) {
        let interrupting;
        const onStdout = () => (interrupting ??= box.contexts.interrupt(language));
        const cell = await box.runCode(flood, { language, onStdout, timeoutMs: 30_000 });
        await interrupting;
        expect(cell, language).toMatchObject({ timedOut: false, stateLost: false });
        expect((await box.runCode(read, { language })).stdout, language).toMatch(/42\n$/);
      }
    }
  });

  test("an interpreter that ignores its timeout is killed, and one that dies between cells is reported by the next", async () => {
    expect(
      await box.runCode("import signal\nsignal.signal(2, signal.SIG_IGN)\nwhile True: pass", { timeoutMs: 2000 }),
    ).toMatchObject({ timedOut: true, stateLost: true });
    const bash = { language: "bash" };
    const pid = (await box.runCode("echo $$", bash)).stdout.trim();
    await sh(box, `kill -KILL ${pid}; while [ -e /proc/${pid} ]; do sleep 0.05; done`);
    expect(await box.runCode("echo on", bash)).toMatchObject({ stdout: "on\n", stateLost: true, error: null });
  });

  test("every new context is empty, and a restart empties one", async () => {
    const language = scaled(nativeSpeed ? "python" : "bash", "python");
    const { set, read } = LANGUAGES[language];
    for (let n = 0; n < scaled(3, 50); n++) {
      const { id: contextId } = await box.contexts.create({ language, user: "user", cwd: "/tmp" });
      for (const last of n === 0 ? ["restart", "delete"] : ["delete"]) {
        const before = await box.runCode(read, { contextId });
        await box.runCode(set, { contextId });
        expect([before.stdout, (await box.runCode(read, { contextId })).stdout]).toEqual(["unset\n", "42\n"]);
        await box.contexts[last](contextId);
      }
      await expect(box.runCode(read, { contextId })).rejects.toMatchObject({ code: "context_not_found" });
    }
    expect(await sh(box, "pgrep -u user; true")).toBe("");
  });

  slowTest("JavaScript gives values and errors, and can load modules", async () => {
    const js = { language: "javascript" };
    expect(
      await value(box, "const { sep } = await import('node:path'); ({ sep, eol: require('node:os').EOL, n: 1n })", js),
    ).toBe("{ sep: '/', eol: '\\n', n: 1n }");
    expect(await value(box, "'import(1)' // import(2)", js)).toBe("'import(1)'");
    expect((await box.runCode("null.x", js)).error).toMatchObject({ name: "TypeError" });
    expect((await box.runCode("let (", js)).error).toMatchObject({ name: "SyntaxError" });
    expect((await box.runCode("echo 'open", { language: "bash" })).error).toMatchObject({
      name: "ExitCode",
      value: "2",
    });
  });
});

test.runIf(FULL)("a pooled kernel takes up the sandbox's variables, or gives way to one that can", async () => {
  await using own = await Cluster.start("--pool shared=0,dedicated=0,hardened=0,code-interpreter/shared=2");
  const probe = "import os, sys\n'pandas' in sys.modules, 'pandas' in dir(), __debug__, os.environ['A']";
  const answers = [];
  for (const env of [{ A: "1" }, { A: "2", PYTHONOPTIMIZE: "1" }]) {
    const box = await own.create({ image: "code-interpreter", isolation: "shared", env });
    answers.push([box.info.start, await value(box, probe)]);
  }
  expect(answers).toEqual([
    ["pool", "(True, False, True, '1')"],
    ["pool", "(False, False, False, '2')"],
  ]);
});

test("a cell is acknowledged before it ends, so that a long one isn't taken for a stuck guest", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  const [{ id, address }] = await cluster.admin.nodes();
  const clients = await cluster.nodeClients();
  const cell = {
    sandbox: { id: box.id, orgId: "default" },
    cellId: "c1",
    contextId: "bash",
    code: "sleep 600",
    timeoutMs: 600_000,
  };
  const items = clients.get(id, address).runCode(cell, callOptions(continueTrace()))[Symbol.asyncIterator]();
  expect((await items.next()).value).toEqual({});
  await items.return();
  clients.close();
});

test("Python works on the base image, beside a file that shadows its library, and running out of memory is said", async () => {
  await using box = await cluster.create({ isolation: "shared", memoryMb: 512 });
  await box.files.write("tempfile.py", "raise SystemExit");
  await box.files.write("mine.py", "answer = 42");
  expect(await value(box, "import mine\nmine.answer")).toBe("42");
  expect(await box.runCode("b'x' * 2**31")).toMatchObject({ stateLost: true, error: { name: "OutOfMemory" } });
  await sh(box, "rm -r /usr/lib/python3/dist-packages/ipykernel");
  await expect(box.runCode("1")).rejects.toMatchObject({
    code: "unsupported",
    message: expect.stringContaining("ipykernel"),
  });
});
