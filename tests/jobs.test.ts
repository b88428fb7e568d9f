// `kilnbox run` with a working tree, and `kilnbox agent run`.
import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { installScripted } from "./support/agents.ts";
import { env } from "./support/example.ts";
import { run, SCRATCH, TOP } from "./support/host.ts";
import { cluster } from "./support/shared-cluster.ts";

const work = mkdtempSync(`${SCRATCH}/kilnbox-jobs-`);
const left = async () => [...(await Sandbox.list(cluster.connection)), ...(await cluster.snapshots.list())];
afterAll(async () => {
  rmSync(work, { recursive: true });
  expect(await left()).toEqual([]);
});

const RUN = "kilnbox run --isolation shared";
/** A checkout with a subfolder, an ignored file, and a file that is tracked though ignored. */
async function checkout() {
  const cwd = mkdtempSync(`${work}/`);
  const shell = (line) => run(["bash", "-c", line], { env, cwd });
  await shell(`git init -q; mkdir -p 'my app/old'; printf '*.env\\ndeps\\n' | tee .gitignore >'my app/.gitignore'; cd 'my app'
    printf 'one\\r\\ntwo\\r\\n' >'é.txt'; echo key >secret.env; echo kept >kept.env; touch old/file; git add -f kept.env`);
  return { cwd, shell };
}

test("a job runs in a copy without what git ignores, and gives its results and its exit code", async () => {
  const { cwd, shell } = await checkout();
  const job = `'id -un; pwd; LC_ALL=C ls -A | cat; mkdir -p out/deep; echo report >out/deep/a; echo log >run.log; exit 3'`;
  expect(
    await shell(`${RUN} -u user --copy 'my app' --out out/deep/ --out run.log --out none -- sh -c ${job}`),
  ).toEqual({
    code: 3,
    stdout: "user\n/workspace\n.gitignore\nkept.env\nold\né.txt\n",
    stderr: "kilnbox: there is no none to bring back.\n",
  });
  expect(["out/deep/a", "run.log"].map((path) => readFileSync(`${cwd}/my app/${path}`, "utf8"))).toEqual([
    "report\n",
    "log\n",
  ]);
  expect((await shell(`${RUN} --copy . ls -A`)).stdout).toBe(".gitignore\nmy app\n");
  for (const [flags, words] of [
    ["--copy none", "needs a folder"],
    ["--out ../x", "inside"],
    ["--cache-key k", "--setup"],
  ])
    expect(await shell(`${RUN} ${flags} true`)).toMatchObject({ code: 125, stderr: expect.stringContaining(words) });
});

test("a cache keeps what the set-up made, and none of the first job's files, variables or labels", async () => {
  const { shell } = await checkout();
  const job = (flags, setup = "echo installing; echo $RANDOM$RANDOM >deps") =>
    shell(
      `${RUN} --copy 'my app' --cache-key 'lock/1' --setup '${setup}' ${flags} -- sh -c 'echo $(cat deps) $TOKEN $(LC_ALL=C ls)'`,
    );
  const first = await job("-e TOKEN=first --metadata job=first");
  expect(first).toMatchObject({
    stdout: expect.stringMatching(/^\d+ first deps kept.env old é.txt\n$/),
    stderr: expect.stringContaining("installing"),
  });
  await shell("rm -r 'my app/old'; touch 'my app/new'");
  const second = await job("");
  expect([second.stdout, second.stderr]).toEqual([
    `${parseInt(first.stdout, 10)} deps kept.env new é.txt\n`,
    expect.not.stringContaining("installing"),
  ]);
  expect(await job("", "exit 7")).toMatchObject({ code: 7, stdout: "" });
  const [cache, ...others] = await left();
  expect([cache.name, others]).toEqual([expect.stringMatching(/^cache-lock-1-/), []]);
  await using box = await cluster.create({ fromSnapshot: cache.id });
  expect(box.info.metadata).toEqual({});
  await cluster.snapshots.delete(cache.id);
});

test("a job that is cancelled or killed, in its set-up or in its command, leaves nothing", async () => {
  const wait = "echo begun >&2; sleep 600";
  const ends = ["SIGTERM", "SIGKILL"].flatMap((signal) =>
    [
      ["--cache-key", "k", "--setup", wait, "true"],
      ["sh", "-c", wait],
    ].map(async (words) => {
      const job = spawn("kilnbox", ["run", "--isolation", "shared", ...words], {
        env,
        stdio: ["ignore", "ignore", "pipe"],
      });
      for await (const text of job.stderr.iterator({ destroyOnReturn: false })) if (text.includes("begun")) break;
      job.kill(signal);
      return (await once(job, "exit")).join("");
    }),
  );
  expect(await Promise.all(ends)).toEqual(["143", "143", "SIGKILL", "SIGKILL"]);
  await expect.poll(left, { timeout: 60_000 }).toEqual([]);
});

test("`run` carries any bytes both ways, in step, while its connections are cut", async () => {
  const sockets = new Set();
  const relay = createServer((client) => {
    const gateway = connect(new URL(cluster.url).port, "127.0.0.1");
    for (const each of [client, gateway])
      sockets.add(each.on("error", () => {}).on("close", () => [client, gateway].map((end) => end.destroy())));
    client.pipe(gateway).pipe(client);
    // After the gateway has had a write, and before its answer is passed on.
    client.on(
      "data",
      (bytes) => bytes.includes("/stdin") && ++writes % 7 === 0 && gateway.prependOnceListener("data", cut),
    );
  }).listen(0, "127.0.0.1");
  const cut = () => [...sockets].map((each) => sockets.delete(each) && each.destroy());
  let writes = 0;
  onTestFinished(() => void relay.close());
  await once(relay, "listening");
  const through = { ...env, KILNBOX_URL: `http://127.0.0.1:${relay.address().port}` };
  const job = spawn("kilnbox", ["run", "--isolation", "shared", "cat"], {
    env: through,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [sent, got, exited, output] = [
    createHash("md5"),
    createHash("md5"),
    once(job, "exit"),
    job.stdout[Symbol.asyncIterator](),
  ];
  // In the long run it goes on for longer than any client's or proxy's timeout, with a silence that is too.
  for (let round = 0, behind = 0; round < (process.env.FULL_SCALE ? 1500 : 40); round++) {
    if (process.env.FULL_SCALE && round === 750) await new Promise((wake) => setTimeout(wake, 330_000));
    const bytes = randomBytes(1 + ((round * 7919) % 100_000));
    sent.update(bytes);
    job.stdin.write(bytes);
    for (behind += bytes.length; behind > 0; ) {
      const { value } = await output.next();
      got.update(value);
      behind -= value.length;
    }
  }
  job.stdin.end();
  expect([(await output.next()).done, await exited, got.digest("hex"), writes > 40]).toEqual([
    true,
    [0, null],
    sent.digest("hex"),
    true,
  ]);
});

test("`agent run` reports each attempt's patch and check, and a patch applies from a checkout's subfolder", async () => {
  const { cwd, shell } = await checkout();
  {
    await using box = await installScripted(await cluster.create({ isolation: "shared" }));
    const { id } = await box.snapshot({ name: "scripted" });
    onTestFinished(() => cluster.snapshots.delete(id));
  }
  const task = `sh printf 'three\\r\\n' >>é.txt; echo more >>kept.env; head -c 9 /dev/zero >binary; rm old/file; hostname | tee host`;
  const agent =
    "cd 'my app'; kilnbox agent run scripted --from-snapshot scripted --copy . --patch-dir ../patches --json";
  const { code, stdout, stderr } = await shell(
    `${agent} "${task}" --setup 'touch made' --attempts 3 --check 'touch junk; grep three é.txt'`,
  );
  const reports = JSON.parse(stdout || "[]");
  expect([code, reports], stderr).toMatchObject([
    0,
    [1, 2, 3].map((attempt) => ({ attempt, stopReason: "end_turn", check: { exitCode: 0 } })),
  ]);
  expect(new Set(reports.map(({ text }) => text)).size).toBe(3);
  expect(stderr).toContain(`[2] ${reports[1].text}`);
  expect(await shell(`cd 'my app'; git apply ${reports[1].patch} && cat é.txt kept.env host && echo *`)).toMatchObject({
    stdout: `one\r\ntwo\r\nthree\r\nkept\nmore\n${reports[1].text}binary host kept.env secret.env é.txt\n`,
  });
  expect(readFileSync(`${cwd}/my app/binary`)).toEqual(Buffer.alloc(9));
  for (const [flags, report] of [
    ["'say no' --check false", { patch: null, check: { exitCode: 1 } }],
    ["obey --timeout 1s", { stopReason: "cancelled" }],
  ]) {
    const { code, stdout } = await shell(`${agent} ${flags}`);
    expect([code, JSON.parse(stdout)]).toMatchObject([1, [report]]);
  }
});

test("the driver for GitLab keeps a job's stages in one sandbox, and tells a job's failure from its own", async () => {
  const cwd = mkdtempSync(`${work}/`);
  const script = `export JOB_RESPONSE_FILE=job.json BUILD_FAILURE_EXIT_CODE=11 SYSTEM_FAILURE_EXIT_CODE=12
    driver() { ${TOP}examples/ci/gitlab-executor.sh "$@"; echo "$1 $?"; }
    echo '{"id": 7}' >job.json; echo 'echo source >/checkout' >get; echo 'cat /checkout; exit 3' >build
    CUSTOM_ENV_CI_JOB_IMAGE=none driver prepare --isolation shared
    driver prepare --isolation shared >/dev/null
    driver run get get_sources; driver run build build_script; driver cleanup; driver run build after_script`;
  const { stdout, stderr } = await run(["bash", "-c", script], { env, cwd });
  expect(stdout, stderr).toBe("prepare 12\nrun 0\nsource\nrun 11\ncleanup 0\nrun 12\n");
});
