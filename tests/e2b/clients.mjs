// Drives every public method of E2B's JavaScript packages. Its argument is the `e2b` package to use. It is given nothing of
// Kilnbox's but the variables that `kilnbox env` prints.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const load = createRequire(`${process.env.CLIENTS}/`);
const e2b = load(process.argv[2]);
const { Sandbox, Template, Volume, Secret } = e2b;
const NEWEST = process.argv[2] === "e2b";
const run = `run-${process.pid}`;
const create = (options, template = "base") =>
  Sandbox.create(template, { ...options, metadata: { run, ...options?.metadata } });
const sh = async (box, line, options) => (await box.commands.run(line, options)).stdout.trim();
const equal = assert.deepEqual;
const has = (actual, expected) =>
  equal(Object.fromEntries(Object.keys(expected).map((key) => [key, actual[key]])), expected);
const fails = (call, type, message = /./) =>
  assert.rejects(call, (error) => (error instanceof type && message.test(error.message)) || assert.fail(error));
const secondsLeft = async (box) => Math.round(((await box.getInfo()).endAt - Date.now()) / 10_000) * 10;

async function until(check) {
  for (let tries = 0; !(await check()); await sleep(100)) assert.ok(++tries < 600, `Never true: ${check}`);
}

async function visit(box, port, headers) {
  const lookup = (_name, _options, found) => found(null, [{ address: "127.0.0.1", family: 4 }]);
  const [response] = await once(get(`http://${box.getHost(port)}/`, { lookup, headers }), "response");
  return [response.statusCode, await text(response)];
}

async function serve(box) {
  const app = 'require("http").createServer((q, r) => r.end(q.headers.host)).listen(3000, () => console.log("up"))';
  let output = "";
  const handle = await box.commands.run(`node -e '${app}'`, { background: true, onStdout: (text) => (output += text) });
  await until(() => output.includes("up"));
  await handle.disconnect();
}

let box;
before(async () => {
  box = await create({ envs: { WHO: "sandbox" }, metadata: { "a b": "c&d" }, timeoutMs: 600_000 });
});
after(async () => {
  for (const { sandboxId } of await Sandbox.list({ query: { metadata: { run } } }).nextItems())
    await Sandbox.kill(sandboxId);
});

test("info, timeouts, metrics and listing", async () => {
  has(await box.getInfo(), {
    sandboxId: box.sandboxId,
    templateId: "base",
    state: "running",
    metadata: { run, "a b": "c&d" },
    cpuCount: 1,
  });
  has(await Sandbox.getFullInfo(box.sandboxId), { memoryMB: 2048 });
  await box.setTimeout(400_000);
  await (await Sandbox.connect(box.sandboxId, { timeoutMs: 100_000 })).isRunning();
  equal(await secondsLeft(box), 400);
  await box.connect({ timeoutMs: 900_000 });
  equal(await secondsLeft(box), 900);
  const [{ memUsed, memTotal, diskTotal }] = await box.getMetrics();
  equal([memUsed > 0, memTotal, diskTotal], [true, 2 ** 31, 20 * 2 ** 30]);

  const other = await create();
  const pages = Sandbox.list({ query: { metadata: { run }, state: ["running"] }, limit: 1 });
  const ids = async (paginator) => (await paginator.nextItems()).map(({ sandboxId }) => sandboxId);
  equal([await ids(pages), await ids(pages), pages.hasNext], [[other.sandboxId], [box.sandboxId], false]);
  equal(await ids(Sandbox.list({ query: { metadata: { run, "a b": "c&d" } } })), [box.sandboxId]);
  if (NEWEST)
    equal(await ids(Sandbox.list({ query: { metadata: { run }, template: "base" }, order: "asc" })), [
      box.sandboxId,
      other.sandboxId,
    ]);

  const busy = other.commands.run("sleep 600");
  await other.setTimeout(1000);
  await fails(busy, e2b.TimeoutError, /killed/);
  equal([await other.isRunning(), await other.kill()], [false, false]);
  await fails(other.getInfo(), e2b.SandboxNotFoundError);
  await fails(Sandbox.connect("snothere"), e2b.SandboxNotFoundError);
  await fails(other.files.read("x"), e2b.TimeoutError, /sandbox was not found/);
  await fails(create({ apiKey: `e2b_${"0".repeat(48)}` }), e2b.AuthenticationError);
  await fails(create({}, "devcontainer"), e2b.SandboxError, /no image named "devcontainer"/);
});

test("commands", async () => {
  equal(
    await sh(box, "echo $(whoami) $PWD $WHO $E2B_SANDBOX $E2B_SANDBOX_ID $(sudo whoami)"),
    `user /home/user sandbox true ${box.sandboxId} root`,
  );
  equal(
    await sh(box, "echo $(whoami) $PWD $WHO", { user: "root", cwd: "/tmp", envs: { WHO: "call" } }),
    "root /tmp call",
  );
  has(await box.commands.run("echo é >&2; exit 3").catch((error) => error), {
    name: "CommandExitError",
    exitCode: 3,
    stderr: "é\n",
    error: "exit status 3",
  });
  equal((await sh(box, "yes | head -c 20000000")).length, 19_999_999);
  const path = { envs: { PATH: "/opt/bin:/bin" } };
  equal(
    [await sh(box, "echo $PATH", path), await sh(await create(path), "echo $PATH")],
    ["/opt/bin:/bin", "/opt/bin:/bin"],
  );
  await fails(box.commands.run("true", { cwd: "/none" }), e2b.InvalidArgumentError, /\/none/);
  await fails(box.commands.run("sleep 600", { timeoutMs: 500 }), e2b.TimeoutError);

  const cat = await box.commands.run("cat", { background: true, stdin: true, envs: { A: "b" } });
  has(
    (await box.commands.list()).find(({ pid }) => pid === cat.pid),
    { cmd: "/bin/bash", args: ["-l", "-c", "cat"], envs: { A: "b" } },
  );
  await box.commands.sendStdin(cat.pid, "one ");
  await until(() => cat.stdout === "one ");
  await cat.disconnect();
  const again = await box.commands.connect(cat.pid);
  await again.sendStdin("two ");
  if (NEWEST) {
    const input = box.commands.streamInput(cat.pid);
    await input.send("three");
    await input.close();
  }
  await again.closeStdin();
  has(await again.wait(), { exitCode: 0, stdout: NEWEST ? "two three" : "two " });

  const loud = await box.commands.run("read; yes | head -c 9000000; touch /tmp/done; cat", {
    background: true,
    stdin: true,
  });
  await loud.disconnect();
  await box.commands.sendStdin(loud.pid, "\n");
  await until(() => box.files.exists("/tmp/done"));
  await box.commands.closeStdin(loud.pid);
  const sleeper = await box.commands.run("sleep 600", { background: true });
  equal(
    [
      await sleeper.kill(),
      (await sleeper.wait().catch((error) => error)).exitCode,
      await box.commands.kill(sleeper.pid),
    ],
    [true, -1, false],
  );
  await fails(box.commands.connect(sleeper.pid), e2b.NotFoundError);
});

test("terminals", async () => {
  let screen = "";
  const onData = (bytes) => (screen += Buffer.from(bytes));
  const terminal = await box.pty.create({ cols: 100, rows: 30, onData });
  await box.pty.sendInput(terminal.pid, Buffer.from("stty size\n"));
  await until(() => screen.includes("30 100"));
  await terminal.disconnect();
  await box.pty.connect(terminal.pid, { onData });
  await box.pty.resize(terminal.pid, { cols: 90, rows: 20 });
  if (NEWEST) {
    const input = box.pty.streamInput(terminal.pid);
    await input.send("stty size\n");
    await input.close();
  } else await box.pty.sendInput(terminal.pid, Buffer.from("stty size\n"));
  await until(() => screen.includes("20 90"));
  equal(await box.pty.kill(terminal.pid), true);
});

test("files, watches and signed URLs", async () => {
  const { files } = box;
  has(await files.write("a/é.txt", "one", { metadata: { kind: "note" } }), {
    name: "é.txt",
    path: "/home/user/a/é.txt",
    type: "file",
  });
  await files.writeFiles([
    { path: "a/b/empty", data: "" },
    { path: "a/b/ü", data: new Uint8Array([0, 255]).buffer },
  ]);
  await files.write("~/big", new Blob([Buffer.alloc(5e6, 7)]).stream(), { gzip: true });
  equal(
    [await files.read("a/é.txt"), await files.read("a/b/empty"), [...(await files.read("a/b/ü", { format: "bytes" }))]],
    ["one", "", [0, 255]],
  );
  equal(
    [
      (await files.read("big", { format: "blob", gzip: true })).size,
      await text(await files.read("a/é.txt", { format: "stream" })),
    ],
    [5e6, "one"],
  );
  has(await files.getInfo("a/é.txt"), {
    size: 3,
    mode: 0o644,
    permissions: "-rw-r--r--",
    owner: "user",
    group: "user",
    metadata: { kind: "note" },
  });
  await sh(box, "ln -s a/b link");
  has(await files.getInfo("link"), { symlinkTarget: "/home/user/a/b" });
  equal(
    (await files.list("a", { depth: 2 })).map(({ name, type }) => `${name} ${type}`),
    ["b dir", "empty file", "ü file", "é.txt file"],
  );
  equal([await files.makeDir("w/x"), await files.makeDir("w/x"), await files.exists("none")], [true, false, false]);
  await fails(files.read("none"), e2b.FileNotFoundError);
  await fails(files.list("none"), e2b.FileNotFoundError);
  await files.makeDir("/workspace");
  await files.write("/0/x.txt", "");
  equal(await sh(box, "stat -c %U / /workspace /0 /0/x.txt | xargs"), "root user user user");
  await fails(files.write("/etc/passwd/x", ""), e2b.InvalidArgumentError, /not a directory/);

  const events = [];
  const watch = await files.watchDir("w", (event) => events.push(event), { recursive: true, includeEntry: true });
  has(await files.rename("a/é.txt", "w/x/moved"), { name: "moved", type: "file" });
  await until(() => events.length > 0);
  await files.remove("w/x");
  await until(() => events.length > 1);
  await watch.stop();
  equal(
    events.slice(0, 2).map(({ type, name, entry }) => [type, name, entry?.size]),
    [
      ["create", "x/moved", 3],
      ["remove", "x/moved", undefined],
    ],
  );

  const body = new FormData();
  body.append("file", new Blob(["signed"]), "any");
  equal((await fetch(await box.uploadUrl("up"), { method: "POST", body })).status, 200);
  const nameless = new FormData();
  nameless.append("file", "é".repeat(2e6));
  equal((await fetch(await box.uploadUrl("field"), { method: "POST", body: nameless })).status, 200);
  equal((await files.getInfo("field")).size, 4e6);
  const url = await box.downloadUrl("up", { useSignatureExpiration: 60 });
  equal(await (await fetch(url)).text(), "signed");
  for (const altered of [await fetch(url.replace("path=up", "path=big")), await fetch(url, { method: "POST", body })]) {
    const { code, message } = await altered.json();
    equal([altered.status, code], [401, 401]);
    assert.match(message, /This URL is altered/);
  }
  equal(await (await fetch(await box.downloadUrl("up", { useSignatureExpiration: -5 }))).json(), {
    code: 401,
    message: "signature is already expired",
  });
});

test("git", async () => {
  const { git } = box;
  await git.configureUser("A", "a@example.com");
  await git.dangerouslyAuthenticate({ username: "a", password: "b", host: "git.test" });
  await git.init("origin.git", { bare: true, initialBranch: "main" });
  await box.commands.run("git daemon --export-all --enable=receive-pack --base-path=$HOME --detach", {
    background: false,
  });
  await git.init("one", { initialBranch: "main" });
  await git.remoteAdd("one", "origin", "git://127.0.0.1/origin.git");
  await git.setConfig("pull.ff", "only", { scope: "local", path: "one" });
  equal([await git.remoteGet("one", "origin"), await git.getConfig("user.name")], ["git://127.0.0.1/origin.git", "A"]);
  await box.files.write("one/file", "1");
  await git.add("one");
  await git.commit("one", "First");
  await git.push("one", { remote: "origin", branch: "main" });
  await git.clone("git://127.0.0.1/origin.git", { path: "two" });
  await git.pull("two");
  await git.createBranch("two", "side");
  has(await git.branches("two"), { branches: ["main", "side"], currentBranch: "side" });
  await git.checkoutBranch("two", "main");
  await git.deleteBranch("two", "side");
  await box.files.write("two/file", "2");
  has(await git.status("two"), { isClean: false });
  await git.restore("two", { paths: ["file"] });
  await git.reset("two", { mode: "hard" });
  equal(await box.files.read("two/file"), "1");
});

test("ports and network rules", async () => {
  const closed = await create({
    network: {
      allowPublicTraffic: false,
      maskRequestHost: "localhost:$" + "{PORT}",
      denyOut: [e2b.ALL_TRAFFIC],
      allowOut: ["a.test"],
    },
  });
  await Promise.all([box, closed].map(serve));
  equal(await visit(box, 3000), [200, box.getHost(3000)]);
  equal(
    [
      (await visit(closed, 3000))[0],
      (await visit(closed, 3000, { "e2b-traffic-access-token": box.trafficAccessToken }))[0],
    ],
    [403, 403],
  );
  equal(await visit(closed, 3000, { "e2b-traffic-access-token": closed.trafficAccessToken }), [200, "localhost:3000"]);

  const reached = () => sh(closed, "for host in a.test b.test; do curl -so /dev/null $host && echo $host; done; true");
  equal(await reached(), "a.test");
  has((await closed.getInfo()).network, { allowOut: ["a.test"], allowPublicTraffic: false });
  await closed.updateNetwork({ allowInternetAccess: false });
  equal(await reached(), "");
  await closed.updateNetwork({ denyOut: ["203.0.113.2/31"], allowOut: ["203.0.113.3"] });
  equal([await reached(), (await closed.getInfo()).network.denyOut], ["b.test", ["203.0.113.2"]]);
  await closed.updateNetwork({});
  equal(await reached(), "a.test\nb.test");
  await closed.kill();
  const [status, body] = await visit(closed, 3000);
  equal(
    [status, JSON.parse(body)],
    [502, { code: 502, message: "The sandbox was not found", sandboxId: closed.sandboxId }],
  );
});

test("pause, auto-resume, fork and snapshots, in a microVM that was asked for by metadata", async () => {
  const vm = await create({
    metadata: { "kilnbox.isolation": "dedicated" },
    lifecycle: { onTimeout: "pause", autoResume: true },
  });
  const marks = (each) => sh(each, "echo $(cat disk /dev/shm/memory 2>/dev/null)");
  await sh(vm, "echo disk >disk; echo memory >/dev/shm/memory");
  await vm.setTimeout(1000);
  await until(async () => (await vm.getInfo()).state === "paused");
  equal([await vm.pause(), await marks(vm), (await secondsLeft(vm)) > 200], [false, "disk memory", true]);
  const [child] = await vm.fork();
  equal([await marks(child), await sh(child, "echo $E2B_SANDBOX_ID")], ["disk memory", child.sandboxId]);

  const snapshot = await vm.createSnapshot({ name: run, ...(NEWEST && { mode: "filesystem" }) });
  equal(await vm.listSnapshots().nextItems(), [{ snapshotId: snapshot.snapshotId, names: [run] }]);
  equal(await marks(await create({}, snapshot.snapshotId)), NEWEST ? "disk" : "disk memory");
  equal(
    [await Sandbox.deleteSnapshot(snapshot.snapshotId), await Sandbox.deleteSnapshot(snapshot.snapshotId)],
    [true, false],
  );

  const plain = await create();
  await sh(plain, "echo disk >disk; echo memory >/dev/shm/memory");
  const moved = [await plain.createSnapshot({ name: run }), await plain.createSnapshot({ name: run })].reverse();
  equal(await plain.listSnapshots().nextItems(), [moved[0], { ...moved[1], names: [] }]);
  for (const { snapshotId } of moved) await Sandbox.deleteSnapshot(snapshotId);
  equal([await plain.betaPause({ keepMemory: false }), await plain.isRunning()], [true, false]);
  await fails(plain.commands.run("true"), NEWEST ? e2b.TimeoutError : e2b.SandboxNotFoundError);
  await plain.connect();
  equal(await marks(plain), "disk");
});

test("metrics have a history", async () => {
  await until(async () => (await box.getMetrics()).length > 1);
  const [first, last] = [(await box.getMetrics())[0], (await box.getMetrics()).at(-1)];
  equal(
    [first.timestamp < last.timestamp, first.memUsed > 0, await box.getMetrics({ end: new Date(1e12) })],
    [true, true, []],
  );
});

test("volumes, and what is refused", async () => {
  const volume = await Volume.create(run);
  const { volumeId } = await Volume.connect(volume.volumeId);
  equal([(await Volume.getInfo(volumeId)).name, (await Volume.list()).some(({ name }) => name === run)], [run, true]);
  const mounted = await create({ volumeMounts: { "/data": volume } });
  equal(
    [await sh(mounted, "stat -fc %T /data"), (await mounted.getInfo()).volumeMounts],
    ["ext2/ext3", [{ name: run, path: "/data" }]],
  );
  await mounted.kill();
  for (const call of [
    volume.list("/"),
    volume.makeDir("/a"),
    volume.getInfo("/a"),
    volume.exists("/a"),
    volume.readFile("/a"),
    volume.writeFile("/a", ""),
    volume.updateMetadata("/a", {}),
    volume.remove("/a"),
  ].map((each) => fails(each, e2b.VolumeError, /^400: Kilnbox doesn't have a way into a volume/)))
    await call;
  equal([await Volume.destroy(volumeId), await Volume.destroy(volumeId)], [true, false]);

  await Promise.all(
    [
      Secret.create("a", "b"),
      Secret.update("a", "b"),
      Secret.getInfo("a"),
      Secret.exists("a"),
      Secret.destroy("a"),
      Secret.list().nextItems(),
    ].map((call) => fails(call, e2b.SecretError, /^400: Kilnbox doesn't have E2B's secrets/)),
  );
  const refused = (field, options) =>
    fails(create(options), e2b.SandboxError, new RegExp(`^400: The field "${field}.*Kilnbox doesn't`));
  await refused("iam", { iam: { tokens: { a: Secret.iamToken({ audience: "a", tokenType: "JWT-SVID" }) } } });
  await refused("network.rules", {
    network: { rules: { "a.test": [{ transform: { headers: { a: Secret.fill("a") } } }] } },
  });
  await refused("mcp", { mcp: { time: {} } });
  await fails(box.getMcpToken(), e2b.FileNotFoundError);
  assert.match(box.getMcpUrl(), /^https:..50005-/);
});

// An emulated builder is slow, so a quick run leaves this out.
test("templates", { skip: !process.env.FULL_SCALE }, async () => {
  const fileContextPath = mkdtempSync("context-");
  writeFileSync(`${fileContextPath}/note`, "copied");
  const template = Template({ fileContextPath }).fromTemplate("tiny").copy("note", "/note");
  assert.match(
    Template.toDockerfile(Template().fromPythonImage("3")) + (await Template.toJSON(template)),
    /^FROM python:3.*filesHash/s,
  );
  const logs = [];
  const building = Template.build(template, `${run}:v1`, {
    memoryMB: 512,
    tags: ["default"],
    onBuildLogs: ({ message }) => logs.push(message),
  });
  await until(() => Template.exists(run));
  const [{ buildId }] = await Template.getTags(run);
  await fails(create({}, `${run}:${buildId}`), e2b.SandboxError, /^404: .*does not exist/);
  const built = await building;
  equal(await sh(await create({}, `${run}:${buildId}`), "cat /note; echo :$PATH"), "copied:/bin");
  assert.match(logs.join("\n"), /STEP \d+.*COPY/);
  const made = await create({}, run);
  equal(await sh(made, "cat /note"), "copied");
  has(await made.getInfo(), { memoryMB: 512, templateId: run });
  has(await Template.assignTags(`${run}:v1`, "stable"), { buildId: built.buildId });
  await Template.removeTags(run, "v1");
  equal(
    (await Template.getTags(built.templateId)).map(({ tag }) => tag),
    ["default", "stable"],
  );
  equal([await Template.exists(run), await Template.aliasExists("none")], [true, false]);

  const broken = await Template.buildInBackground(Template().fromImage("kilnbox.local/none"), `${run}-broken`);
  await until(async () => (await Template.getBuildStatus(broken)).reason?.message.includes('no image named "none"'));
  const aws = Template().fromAWSRegistry("a.test/b", { accessKeyId: "a", secretAccessKey: "b", region: "c" });
  await fails(Template.build(aws, `${run}-aws`), e2b.BuildError, /AWS/);
});

if (NEWEST && process.env.FULL_SCALE)
  test("a template with every kind of step, and one whose step fails", async () => {
    const fileContextPath = mkdtempSync("context-");
    mkdirSync(`${fileContextPath}/src`);
    for (const name of ["src/a.txt", "src/b.md", "it's $x"]) writeFileSync(`${fileContextPath}/${name}`, name);
    const template = Template({ fileContextPath })
      .fromImage("kilnbox.local/tiny")
      .setEnvs({ SAID: 'a "b" \\c' })
      .copy("src/*.txt", "/home/user/", { mode: 0o600 })
      .copyItems([{ src: "it's $x", dest: "/home/user/odd" }])
      .runCmd(["whoami >/who", "mkdir /www"], { user: "root" })
      .setWorkdir("/home/user/app")
      .setStartCmd("echo started >mark && sleep 600", e2b.waitForFile("mark"));
    await Template.build(template, `${run}-all`);
    equal(
      await sh(
        await create({}, `${run}-all`),
        'echo $(whoami) $PWD $(cat mark /who) "$SAID" $(cd ..; ls; stat -c %U%a a.txt; cat odd)',
      ),
      `user /home/user/app started root a "b" \\c a.txt app odd user600 it's $x`,
    );
    await fails(
      Template.build(Template().fromTemplate("tiny").runCmd("echo no luck; false"), `${run}-none`),
      e2b.BuildError,
      /^Step 1 failed.*\nno luck/s,
    );
  });

if (NEWEST)
  test("the code interpreter", async () => {
    const box = await load("@e2b/code-interpreter").Sandbox.create({ metadata: { run }, envs: { WHO: "sandbox" } });
    equal(await box.listCodeContexts(), [{ id: "python", language: "python", cwd: "/home/user" }]);
    // It is abandoned while its kernel starts.
    await fails(box.runCode("while True: pass", { timeoutMs: 200 }), e2b.TimeoutError);
    await box.files.write("data.csv", "a,b\n1,2\n3,4");
    const lines = [];
    const first = await box.runCode(
      "import os, pandas\nprint(os.environ['WHO'])\nframe = pandas.read_csv('data.csv')\nframe",
      { onStdout: ({ line }) => lines.push(line) },
    );
    equal(
      [lines.join(""), first.results[0].data, first.results[0].formats().includes("html"), first.executionCount <= 2],
      ["sandbox\n", { a: [1, 3], b: [2, 4] }, true, true],
    );
    const [{ png, chart }] = (await box.runCode("frame.plot(xlabel='Row');")).results;
    const [saved] = (await box.runCode("from PIL import Image\nImage.new('RGB', (1, 1)).save('dot.png')")).results;
    for (const each of [png, saved.png]) assert.match(each, /^iVBOR/);
    has(chart, { type: "line", x_label: "Row" });
    equal(chart.elements[1], {
      label: "b",
      points: [
        [0, 2],
        [1, 4],
      ],
    });
    equal((await box.runCode("const n: number = 2; n", { language: "ts" })).text, "2");
    has((await box.runCode("1 / 0")).error, { name: "ZeroDivisionError" });
    for (const [language, code] of Object.entries({
      python: "os.environ.get('ONCE', 'unset')",
      js: "process.env.ONCE ?? 'unset'",
      bash: "echo -n $" + "{ONCE-unset}",
    })) {
      const said = (envs) =>
        box.runCode(code, { language, envs }).then(({ text, logs }) => text ?? logs.stdout.join(""));
      equal([await said({ ONCE: "set" }), await said()], ["set", "unset"]);
    }
    await fails(box.runCode("while True: pass", { timeoutMs: 1000 }), e2b.TimeoutError);
    equal((await box.runCode("len(frame)")).toJSON().results[0].text, "2");

    const context = await box.createCodeContext({ language: "javascript", cwd: "/tmp" });
    equal((await box.runCode("x = process.cwd()", { context })).text, "/tmp");
    equal((await box.listCodeContexts()).at(-1), context);
    await box.restartCodeContext(context);
    has((await box.runCode("x", { context })).error, { name: "ReferenceError" });
    await box.removeCodeContext(context);
    await fails(box.runCode("x", { context }), e2b.NotFoundError);
    await fails(box.runCode("1", { language: "java" }), e2b.SandboxError, /Kilnbox runs/);
    let running = false;
    const endless = box.runCode("print('in', flush=True)\nwhile True: pass", { onStdout: () => (running = true) });
    await Promise.all([fails(endless, e2b.TimeoutError, /killed/), until(() => running).then(() => box.kill())]);
  });
