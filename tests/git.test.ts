import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { onHost, run, SCRATCH, TOP } from "./support/host.ts";
import { refusal } from "./support/refusal.ts";
import { scaled } from "./support/scale.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { NATIVE_SPEED_TIERS, QUICK_TIER, testAtNativeSpeed } from "./support/tiers.ts";

const ORIGIN = "http://git.test:8080";
const token = `t0k$en'${randomUUID()}`;
const author = { name: "Test Agent", email: "agent@example.invalid" };
const root = mkdtempSync(join(SCRATCH, "kilnbox-git-"));
const onServer = (script) =>
  onHost(
    `cd ${root}; export GIT_{AUTHOR,COMMITTER}_NAME=Upstream GIT_{AUTHOR,COMMITTER}_EMAIL=up@example.invalid; set -e; ${script}`,
  );
let server;

beforeAll(async () => {
  await onServer(`git init -q -b main work; cd work
    echo 'add() { echo $(($1 - $2)); }' >lib.sh; echo '. ./lib.sh; [ $(add 40 2) = 42 ]' >test.sh; echo old >'old name'
    git add -A; git commit -qm Begin; git clone -q --bare . ../app.git
    head -c ${scaled(3, 1500)}M /dev/urandom | split -b 10M; git add -A; git -c core.compression=0 commit -qm Large
    # The server would otherwise spend minutes on packing random bytes, for each clone.
    git clone -q --bare -c pack.window=0 -c core.compression=0 . ../large.git; git reset -q --hard HEAD~`);
  const script = join(TOP, "tests/support/git-server.mjs");
  server = spawn("nsenter", [
    `--target=${inject("worldPid")}`,
    "--net",
    "node",
    script,
    root,
    token,
    "http://other.test:8080",
  ]);
  await once(server.stdout, "data");
});
afterAll(() => {
  server.kill();
  rmSync(root, { recursive: true });
});

describe.each(NATIVE_SPEED_TIERS)("%s", (isolation) => {
  const slowTest = testAtNativeSpeed(isolation);

  slowTest("clone, edit, test, commit and push, and the token is then nowhere in the sandbox", async () => {
    await using box = await cluster.create({ isolation });
    const { git } = box;
    const branch = `fix-${isolation}`;
    // What would catch a token that was handled carelessly.
    await sh(box, "git config --global credential.helper store; touch /tmp/start");
    await expect(git.clone(`${ORIGIN}/app.git`, "app")).rejects.toMatchObject({
      code: "git_failed",
      message: expect.stringContaining("could not read Username"),
    });
    await git.clone(`${ORIGIN}/app.git`, "app", { token });
    await box.files.write("app/.git/hooks/pre-push", "#!/bin/sh\nenv >/tmp/hook", { mode: "755" });

    await git.checkout("app", branch, { create: true });
    expect((await box.commands.run("sh test.sh", { cwd: "app" })).exitCode).toBe(1);
    await box.files.write("app/lib.sh", (await box.files.read("app/lib.sh")).replace("-", "+"));
    expect((await box.commands.run("sh test.sh", { cwd: "app" })).exitCode).toBe(0);
    await box.files.move("app/old name", "app/new\nname");
    await box.files.write("app/*", "a star");
    await git.add("app", { files: ["old name", "new\nname", "*"] });
    expect(await git.status("app")).toMatchObject({
      branch,
      files: [
        { path: "*", staged: "added" },
        { path: "lib.sh", staged: null, unstaged: "modified" },
        { path: "new\nname", from: "old name", staged: "renamed" },
      ],
    });
    expect((await git.diff("app")).output).toContain("+add() { echo $(($1 + $2)); }");
    await git.add("app");
    const { commit } = await git.commit("app", "--Fix `add`\n\nIt subtracted.", { author });
    expect((await git.log("app")).commits).toMatchObject([
      { commit, authorName: author.name, message: "--Fix `add`\n\nIt subtracted." },
      { message: "Begin" },
    ]);
    await git.push("app", { token });
    expect(await onServer(`git -C app.git rev-parse ${branch}`)).toBe(commit);

    const next = await onServer(
      `cd app.git; next=$(git commit-tree -m More -p ${branch} ${branch}^{tree}); git branch -f ${branch} $next; echo $next`,
    );
    await git.pull("app", { token });
    expect(await git.status("app")).toEqual({
      branch,
      commit: next,
      upstream: `origin/${branch}`,
      ahead: 0,
      behind: 0,
      files: [],
    });
    expect((await git.branch("app", { delete: "main" })).branches).toEqual([
      { name: branch, commit: next, current: true },
    ]);

    // The needle comes by stdin, so the search can't find itself. The planted file shows that it can find.
    await box.files.write("/tmp/planted", token);
    const places =
      "$(find /root /home /tmp /etc /var /run /dev/shm -newer /tmp/start -type f) /proc/[0-9]*/{environ,cmdline}";
    const needles = [token, encodeURIComponent(token), btoa(`x-access-token:${token}`)].join("\n");
    expect((await box.commands.run(`grep -alFf - ${places}`, { stdin: needles })).stdout).toBe("/tmp/planted\n");
    expect(JSON.stringify(await box.commands.list())).not.toContain(token.slice(-36));
    expect(
      await onHost(`grep -rlF ${token.slice(-36)} ${cluster.path("{logs,database,nodes/*/plots/*/*.json}")}; true`),
    ).toBe("");
  });

  test("a large clone in a small sandbox ends as git's own does", async () => {
    await using box = await cluster.create({ isolation, ...scaled({ memoryMb: 256, diskGb: 1 }, { memoryMb: 1024 }) });
    await box.git.clone(`${ORIGIN}/large.git`, "large", { token });
    expect(await sh(box, "git -C large rev-parse HEAD")).toBe(await onServer("git -C large.git rev-parse HEAD"));
    const own = await box.commands.run(["git", "clone", `${ORIGIN}/large.git`, "large"]);
    await expect(box.git.clone(`${ORIGIN}/large.git`, "large", { token })).rejects.toMatchObject({
      code: "git_failed",
      message: `git clone exited with 128: ${own.stderr.trim()}`,
    });
  });
});

test("a token isn't shown to a host that the remote redirects to, and input can't become an option", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  await expect(box.git.clone(`${ORIGIN}/moved.git`, "app", { token })).rejects.toMatchObject({
    code: "git_failed",
    message: expect.stringContaining("other.test"),
  });
  expect(readFileSync(join(root, "credentials"), "utf8")).not.toContain("other.test");
  const refused = [
    box.git.clone("--upload-pack=touch x", "app"),
    box.git.clone("http://me:secret@git.test/app.git", "app"),
    box.git.clone("git@git.test:app", "app", { token }),
    box.git.log("/", { ref: "--output=x" }),
  ];
  expect(await Promise.all(refused.map((call) => call.catch(({ code }) => code)))).toEqual(
    Array(4).fill("invalid_request"),
  );

  const env = { ...process.env, KILNBOX_URL: cluster.url, KILNBOX_API_KEY: cluster.apiKey, TOKEN: token };
  const cli = (...args) => run([join(TOP, "kilnbox"), "git", ...args], { env });
  expect((await cli("clone", box.id, "app", `${ORIGIN}/app.git`, "--token-env", "TOKEN")).code).toBe(0);
  expect((await cli("log", box.id, "app")).stdout).toMatch(/Upstream +Begin/);
});

test("a diff of 3 MB, with a new file, a binary one and Latin-1, applies and gives the same tree", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER });
  await sh(
    box,
    `set -e; git init -q a; cd a; git config diff.noprefix true; echo '*.log' >.gitignore
    echo old | tee large gone >/dev/null; printf 'caf\\351\\n' >latin; head -c 99 /dev/zero >binary
    git add -A; git -c user.name=A -c user.email=a@a.test commit -qm One; git clone -q . ../b
    seq 450000 >large; printf 'th\\351\\n' >>latin; head -c 999 /dev/urandom >>binary; echo é >'new é'; rm gone; touch a.log`,
  );
  const { output, omittedBytes } = await box.git.diff("a");
  expect([output.length > 3e6, output.includes("+é\n"), omittedBytes]).toEqual([true, true, 0]);
  await box.files.write("change.patch", output);
  expect(await sh(box, "git -C b apply ../change.patch; diff -r -x .git a b; git -C a diff --staged")).toBe(
    "Only in a: a.log",
  );
  expect((await box.git.diff("a", { untracked: false, files: ["new é"] })).output).toBe("");
  await sh(box, "seq 9000000 >a/large");
  await expect(box.git.diff("a")).rejects.toThrow(refusal("git_failed", "more than 32 MiB"));
});
