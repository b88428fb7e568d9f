import { spawn } from "node:child_process";
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { run, SCRATCH, TOP } from "./support/host.ts";
import { cluster } from "./support/shared-cluster.ts";

const BIN = join(TOP, "kilnbox");
const work = mkdtempSync(join(SCRATCH, "kilnbox-cli-"));
afterAll(() => rmSync(work, { recursive: true }));

const env = {
  ...process.env,
  KILNBOX_URL: cluster.url,
  KILNBOX_API_KEY: cluster.apiKey,
  KILNBOX_ADMIN_KEY: cluster.adminKey,
};
const kilnbox = (args, options) => run([BIN, ...args], { env, cwd: work, ...options });
const local = (args, options) => kilnbox(args, { env: process.env, ...options });
const shell = (line) => run(["bash", "-c", line], { env: { ...env, PATH: `${TOP}:${env.PATH}` }, cwd: work });
const RUN = ["run", "--isolation", "shared"];

/** A `run` that has printed its first line. */
async function started(script) {
  const metadata = { run: randomUUID() };
  const child = spawn(BIN, [...RUN, "--metadata", `run=${metadata.run}`, "bash", "-c", script], { env });
  const exited = once(child, "exit");
  await once(child.stdout, "data");
  return { child, exited, live: () => Sandbox.list({ ...cluster.connection, metadata }) };
}

describe("run", () => {
  test("prints 42 from a microVM, and says if that is emulated", async () => {
    const { code, stdout, stderr } = await kilnbox(["run", "python3", "-c", "print(6 * 7)"]);
    expect([code, stdout]).toEqual([0, "42\n"]);
    expect(stderr.includes("not a security boundary")).toBe(
      (await cluster.admin.nodes())[0].acceleration === "emulated",
    );
  });

  test("passes streams, flags and the exit code through", async () => {
    const script = 'cat; echo "$A $B $PWD $USER $*" >&2; exit 7';
    const args = [
      ...RUN,
      "-e",
      "A=1=2",
      "-e",
      "B",
      "-w",
      "/tmp",
      "-u",
      "user",
      "bash",
      "-c",
      script,
      "-",
      "--help",
      "-e",
    ];
    expect(await kilnbox(args, { input: "in", env: { ...env, B: "ours" } })).toEqual({
      code: 7,
      stdout: "in",
      stderr: "1=2 ours /tmp user --help -e\n",
    });
  });

  test("loses nothing of a large stream, even to a slow reader", async () => {
    const bytes = randomBytes(12_000_000);
    writeFileSync(join(work, "large"), bytes);
    const { stdout } = await shell("kilnbox run --isolation shared cat <large | (sleep 2; sha256sum)");
    expect(stdout).toContain(createHash("sha256").update(bytes).digest("hex"));
  });

  test("ends with its command while stdin stays open, and with its reader", async () => {
    const { exited } = await started("echo hi");
    expect(await exited).toEqual([0, null]);
    expect((await shell("set -o pipefail; kilnbox run --isolation shared yes | head -1; echo $?")).stdout).toBe(
      "y\n141\n",
    );
  });

  test("forwards a signal, and deletes its sandbox", async () => {
    const { child, exited, live } = await started("trap 'exit 9' INT; echo ready; sleep 600");
    expect(await live()).toHaveLength(1);
    child.kill("SIGINT");
    expect(await exited).toEqual([9, null]);
    expect(await live()).toEqual([]);
  });

  test("has its sandbox killed if it is killed itself", async () => {
    const { child, live } = await started("echo ready; sleep 600");
    child.kill("SIGKILL");
    await expect.poll(live).toEqual([]);
  });

  test.each([
    [[...RUN, "--timeout", "300ms", "sleep", "600"], 124, "timed out"],
    [[...RUN, "no-such-program"], 127, "command not found"],
    [["run", "--image", "nothing", "true"], 125, 'image named "nothing"'],
    [["run", "--timeout", "5", "true"], 125, "with its unit"],
    [["run", "--privileged", "true"], 125, "unknown option"],
    [["exec", "nothing", "true"], 125, 'no sandbox "nothing"'],
  ])("%j exits with %i", async (args, code, message) => {
    expect(await kilnbox(args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
  });
});

test("create, ls, exec, cp and rm work by name", async () => {
  const id = (await kilnbox(["create", "--isolation", "shared", "--name", "cli-box"])).stdout.trim();
  expect((await kilnbox(["ls"])).stdout).toMatch(new RegExp(`^ID +NAME.*\n${id} +cli-box +running`));
  expect(JSON.parse((await kilnbox(["ls", "--json", "--name", "cli-box"])).stdout)).toMatchObject([{ id }]);
  writeFileSync(join(work, "a b.txt"), "text");
  expect((await kilnbox(["cp", "a b.txt", "cli-box:/tmp"])).code).toBe(0);
  await kilnbox(["exec", "cli-box", "--", "sh", "-c", "tr a-z A-Z <'/tmp/a b.txt' >loud"]);
  await kilnbox(["cp", `${id}:loud`, "."]);
  expect((await kilnbox(["cp", "cli-box:missing", "loud"])).code).toBe(125);
  expect(readFileSync(join(work, "loud"), "utf8")).toBe("TEXT");
  expect(await kilnbox(["rm", "nothing", "cli-box"])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("nothing"),
  });
  expect((await kilnbox(["ls", "--json", "--name", "cli-box"])).stdout).toBe("[]\n");
});

test("cp carries a folder both ways, and shows progress on a terminal", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  const { stdout } = await shell(`set -e
    mkdir -p tree/sub; head -c 3000000 /dev/urandom >tree/sub/data; install -m 755 /dev/null tree/run; ln -s /usr/bin/env tree/link
    kilnbox cp tree ${box.id}:/srv; kilnbox cp ${box.id}:/srv/tree/. back; diff -r --no-dereference tree back; stat -c %a back/run
    script -qec 'kilnbox cp ${box.id}:/srv/tree/sub/data .' /dev/null`);
  expect(stdout).toMatch(/^755\n.*2\.9 MB of 2\.9 MB \(100%\)/s);
});

test("--env-file is read, under --env, and a line that can't be is named", async () => {
  writeFileSync(join(work, ".env"), '\uFEFFexport A="1 2" # note\r\nB=file\r\n');
  writeFileSync(join(work, "bad.env"), "A=1\nB: 2\n");
  expect((await kilnbox([...RUN, "-e", "B=flag", "--env-file", ".env", "printenv", "A", "B"])).stdout).toBe(
    "1 2\nflag\n",
  );
  for (const [file, message] of [
    ["bad.env", "bad.env: line 2"],
    ["none.env", "none.env"],
  ]) {
    expect(await kilnbox([...RUN, "--env-file", file, "true"])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining(message),
    });
  }
});

describe("a local cluster", () => {
  const dataDir = ["--data-dir", cluster.dir];

  test("`env` prints what a client needs, and `doctor` finds it healthy", async () => {
    const { stdout } = await local(["env", ...dataDir]);
    expect(stdout).toContain(
      `export KILNBOX_URL=${cluster.url}\nexport KILNBOX_API_KEY=${cluster.apiKey}\nexport KILNBOX_ADMIN_KEY=${cluster.adminKey}\n`,
    );
    const doctor = await local(["doctor", "--json", ...dataDir]);
    const findings = JSON.parse(doctor.stdout);
    expect(doctor.code).toBe(0);
    expect(findings).toContainEqual({ check: "cluster", level: "ok", detail: expect.stringContaining("1 of 1 nodes") });
    expect(findings.filter(({ level, remedy }) => level !== "ok" && !remedy)).toEqual([]);
  });

  test("`up` can be repeated, but not with other settings", async () => {
    expect(await cluster.up()).toContain(`is up at ${cluster.url}`);
    expect((await local(["up", "--detach", ...dataDir])).stderr).toContain(`is up at ${cluster.url}`);
    expect(await local(["up", "--detach", "--nodes", "2", ...dataDir])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining("--nodes from 1 to 2. Stop it first"),
    });
  });

  test("a folder with someone's files is neither used nor purged", async () => {
    const before = readdirSync(work);
    expect((await local(["up", "--detach", "--data-dir", work])).stderr).toContain("new or empty folder");
    await local(["down", "--purge", "--data-dir", work]);
    expect(readdirSync(work)).toEqual(before);
  });

  test("a port that is taken is named", async () => {
    const dir = join(work, "taken");
    const { code, stderr } = await local(["up", "--detach", "--data-dir", dir, "--port", new URL(cluster.url).port]);
    expect([code, stderr]).toEqual([125, expect.stringContaining("Choose another --port")]);
    await local(["down", "--purge", "--data-dir", dir]);
  });

  test("two `run`s at once start one cluster, which stays up", async () => {
    const dir = join(work, "automatic");
    try {
      const results = await Promise.all([1, 2].map((n) => local([...RUN, "--data-dir", dir, "echo", String(n)])));
      expect(results.map(({ stdout }) => stdout)).toEqual(["1\n", "2\n"]);
      expect(results.filter(({ stderr }) => stderr.includes(`kilnbox down --data-dir ${dir}`))).toHaveLength(1);
      expect((await local(["node", "ls", "--data-dir", dir])).stdout).toContain("ready");
    } finally {
      await local(["down", "--purge", "--data-dir", dir]);
    }
    expect(existsSync(dir)).toBe(false);
  });

  test("in the foreground, Ctrl-C stops it and leaves nothing running", async () => {
    const dir = join(work, "foreground");
    const up = spawn(BIN, ["up", "--data-dir", dir, "--pool", "shared=1,dedicated=0,hardened=0"]);
    for await (const line of up.stderr.iterator({ destroyOnReturn: false })) if (line.includes("Ctrl-C")) break;
    const { nodeId } = JSON.parse(readFileSync(join(dir, "nodes/1/node.json"), "utf8"));
    const cgroups = async () => (await run(["find", "/sys/fs/cgroup", "-name", `kilnbox-${nodeId}*`])).stdout;
    expect(await cgroups()).not.toBe("");
    up.kill("SIGINT");
    expect(await once(up, "exit")).toEqual([0, null]);
    expect(await cgroups()).toBe("");
  });

  test("settings last through `down`, a refused change and a failed start, until they are changed or reset; a revoked key is replaced", async () => {
    const own = ["--data-dir", join(work, "settings")];
    onTestFinished(() => local(["down", "--purge", ...own]));
    const up = (...flags) => local(["up", "--detach", ...own, ...flags]);
    const nodes = async () => JSON.parse((await local(["node", "ls", "--json", ...own])).stdout);
    // This node fails only after it has joined.
    expect(await up("--runtime", "gvisor", "--runsc", "/bin/true")).toMatchObject({
      code: 125,
      stderr: expect.stringContaining("the new settings aren't saved"),
    });
    await up("--pool", "shared=0,dedicated=0,hardened=0", "--region", "west", "--label", "rack=a");
    await local(["down", ...own]);

    expect(await up("--database-url", "postgres://127.0.0.1:1/other")).toMatchObject({
      code: 125,
      stderr: expect.stringMatching(/nothing was changed:\n +--database-url: .*--force/s),
    });
    expect(await up("--port", new URL(cluster.url).port, "--region", "east")).toMatchObject({
      code: 125,
      stderr: expect.stringContaining("the new settings aren't saved"),
    });
    expect((await up()).stderr).toContain(
      "from before: --pool shared=0,dedicated=0,hardened=0 --region west --label rack=a.",
    );
    expect(await nodes()).toMatchObject([{ region: "west", labels: { rack: "a" } }]);
    await local(["down", ...own]);

    expect((await up("--reset", "region", "--label", "row=1")).stderr).toContain(
      "Changing --region from west to its default, --label from rack=a to rack=a,row=1.",
    );
    expect(await nodes()).toMatchObject([{ labels: { rack: "a", row: "1" } }]);
    expect((await nodes())[0].region).toBe(undefined);

    const [{ id }] = JSON.parse((await local(["key", "ls", "--json", ...own])).stdout);
    await local(["key", "revoke", id, ...own]);
    await expect.poll(async () => (await local(["doctor", ...own])).stdout).toContain("has been revoked");
    const [, url, apiKey] = /URL='?([^'\n]+).*KILNBOX_API_KEY='?([^'\n]+)/s.exec((await local(["env", ...own])).stdout);
    expect(await Sandbox.clusterInfo({ url, apiKey })).toHaveProperty("limits");
  });
});

describe("without root", () => {
  // The checkout may be in root's home, so the user gets a copy of what an installed package has.
  const asNobody = async (args, variables) => {
    const copy = `mkdir -p copy && cp -a "${TOP}"/{kilnbox,package.json,dist,infra} "${process.execPath}" copy/ && chmod -R a+rX .`;
    expect((await shell(copy)).code).toBe(0);
    const user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
    return run([...user, join(work, "copy/kilnbox"), ...args], {
      env: { ...variables, PATH: `${process.env.PATH}:${work}/copy` },
      cwd: "/",
    });
  };

  test("the CLI is a client", async () => {
    expect(await asNobody([...RUN, "echo", "hi"], env)).toEqual({ code: 0, stdout: "hi\n", stderr: "" });
  });

  test("one message says what a local cluster needs", async () => {
    expect(await asNobody(["run", "true"], {})).toMatchObject({
      code: 125,
      stderr: expect.stringMatching(/^kilnbox: you are not root\..*sudo.*KILNBOX_URL.*\n$/),
    });
  });
});

test("on another distribution, one message says which are supported", async () => {
  writeFileSync(join(work, "os-release"), "ID=fedora\nVERSION_ID=41\n");
  const { code, stderr } = await run(
    ["unshare", "--mount", "bash", "-c", `mount --bind os-release /etc/os-release && "${BIN}" up`],
    { cwd: work },
  );
  expect([code, stderr]).toEqual([
    125,
    expect.stringMatching(/^kilnbox: this is fedora 41\..*Debian 12, Debian 13 or Ubuntu 24\.04.*\n$/),
  ]);
});

test("a name works wherever an id does, also once its sandbox has ended", async () => {
  const name = `n-${randomUUID()}`;
  const box = await cluster.create({ name, isolation: "shared", lifecycle: { maxLifetimeMs: 2000 } });
  expect((await Sandbox.connect(name, cluster.connection)).id).toBe(box.id);
  await expect(box.commands.run("sleep 600")).rejects.toMatchObject({ code: "not_running" });
  expect((await box.refresh()).state).toBe("killed");
  expect(JSON.parse((await kilnbox(["inspect", name])).stdout)).toMatchObject({ id: box.id, state: "killed" });
  await expect
    .poll(async () => (await kilnbox(["events", "--past", "--sandbox", name])).stdout)
    .toContain(`sandbox.killed  ${box.id}`);
  expect((await kilnbox(["usage", "--sandbox", name, "--group-by", "sandbox"])).stdout).toContain(box.id);
});

test("cp leaves out what git ignores, if asked; and lists show use beside limits, and every pool", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  const { stdout, stderr } = await shell(`set -e; git init -q checkout; cd checkout; mkdir -p sub/out
    printf '.env\\nout/\\n' >.gitignore; touch .env new sub/{.env,kept,out/big}
    kilnbox cp --gitignore . ${box.id}:/app; kilnbox exec ${box.id} sh -c 'cd /app; echo $(ls -A . sub)'
    kilnbox org ls; kilnbox pool ls`);
  expect(stdout, stderr).toMatch(
    /^\.: \.git \.gitignore new sub sub: kept\n.*default +default +[1-9]\d*\/-.*hardened.*--pool/s,
  );
});

test("commands take several sandboxes or a label, and ls shows labels, cost and reasons", async () => {
  const metadata = { team: randomUUID() };
  await using one = await cluster.create({ isolation: "shared", name: "first", metadata });
  await using two = await cluster.create({ isolation: "shared", name: "second", metadata });
  const label = `team=${metadata.team}`;
  const json = async (...args) => JSON.parse((await kilnbox(args)).stdout);
  expect(await json("pause", "--json", "--metadata", label)).toMatchObject([{ state: "paused" }, { state: "paused" }]);
  expect(await kilnbox(["resume", "absent", "first"])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("absent: "),
  });
  await kilnbox(["update", "--where", label, "--metadata", "size=big"]);
  expect(await json("inspect", "first", "second")).toMatchObject([
    { state: "running", metadata: { size: "big" } },
    { state: "paused", metadata: { size: "big" } },
  ]);
  await two.kill();
  expect((await kilnbox(["ls", "-q", "--metadata", label])).stdout).toBe(`${one.id}\n`);
  expect((await kilnbox(["ls", "-a", "--labels", "--cost", "--metadata", label])).stdout).toMatch(
    /USD +LABELS +REASON\n\w+ +second +killed .*size=big\S* +\w.*\n\w+ +first +running .*team=.* -\n$/,
  );
});

test("top shows the busiest first, by node and by sandbox", async () => {
  const metadata = { top: randomUUID() };
  await using busy = await cluster.create({ isolation: "shared", name: "busy", metadata });
  await using _idle = await cluster.create({ isolation: "shared", name: "idle", metadata });
  await busy.commands.start(["python3", "-c", "held = b'x' * 200_000_000\nwhile True: pass"]);
  const top = async (...args) => (await kilnbox(["top", "--metadata", `top=${metadata.top}`, ...args])).stdout;
  await expect
    .poll(() => top())
    .toMatch(/^NODE .*\n\w+ +2 +[\d.]+\/2 .*\n\nSANDBOX .*\nbusy +\w+ +(0\.[1-9]|1\.)\S+ +(19|2\d)\d\/2048 .*\nidle /);
  expect(await top("--all-orgs", "--sort", "memory")).toMatch(/\nbusy +default /);
});

test("exec -it gives a command a terminal, and bash completes commands, flags and names", async () => {
  await using _box = await cluster.create({ isolation: "shared", name: "completed" });
  expect(await shell(`script -qec "kilnbox exec -it completed sh -c 'tty; exit 4'" /dev/null`)).toMatchObject({
    code: 4,
    stdout: expect.stringContaining("/dev/pts/"),
  });
  const lines = [
    "snaps",
    "files sea",
    "exec -u root compl",
    "pause x compl",
    "ls --la",
    "create --isolation h",
    "exec completed c",
  ];
  const { stdout } = await shell(`source <(kilnbox completion bash)
    for line in '${lines.join("' '")}'; do
      COMP_WORDS=(kilnbox $line); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _kilnbox kilnbox; echo "\${COMPREPLY[*]}"
    done`);
  expect(stdout).toBe("snapshot\nsearch\ncompleted\ncompleted\n--labels\nhardened\n\n");
});
