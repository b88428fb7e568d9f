import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { SshKeys } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { run } from "./support/host.ts";
import { freePort } from "./support/servers.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { sshClient } from "./support/ssh.ts";
import { QUICK_TIER, RUNTIME_TIERS } from "./support/tiers.ts";
import { PUBLIC_ADDRESS } from "./support/world.ts";

const { dir, shell, use, started } = sshClient();
const keys = new SshKeys(cluster.connection);
const SSH = "ssh -F config";

async function output(script) {
  const { code, stdout, stderr } = await shell(script);
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

test.each([...RUNTIME_TIERS, "hardened"])("on %s, a token runs commands and carries files", async (isolation) => {
  await using box = await cluster.create({ isolation });
  use(await box.ssh());
  expect(await shell(`echo in | ${SSH} box 'cat; echo err >&2; exit 7'`)).toEqual({
    code: 7,
    stdout: "in\n",
    stderr: "err\n",
  });
  await output("head -c 300000 /dev/urandom >one; scp -F config one box:; scp -F config box:one two; cmp one two");
  expect(await box.files.stat("one")).toMatchObject({ sizeBytes: 300_000 });
});

describe("with a token", () => {
  let box;
  beforeAll(async () => {
    box = await cluster.create({ isolation: QUICK_TIER });
    use(await box.ssh());
  });
  afterAll(() => box.kill());

  test("both streams arrive whole at a slow reader, across changes of keys", async () => {
    await sh(box, "head -c 12M /dev/urandom >a; head -c 12M /dev/urandom >b");
    const got = await output(
      `${SSH} -o RekeyLimit=4M box 'cat a & cat b >&2; wait' 2>b | (sleep 1; cat >a); md5sum a b`,
    );
    expect(got).toBe(await sh(box, "md5sum a b"));
    expect(await output(`${SSH} box md5sum <a`)).toBe(await output("md5sum <a"));
    expect(await output(`${SSH} box head -c 1 <a | wc -c; echo 'echo $0' | ${SSH} -T box`)).toBe("1\n/bin/bash");
  });

  test("a terminal has its size and its type, and is resized", async () => {
    const server = ["tmux", "-f", "/dev/null", "-L", `kilnbox-${randomUUID()}`];
    const tmux = async (...args) => (await run([...server, ...args], { cwd: dir })).stdout;
    const shows = (text) => expect.poll(() => tmux("capture-pane", "-p", "-J")).toContain(text);
    onTestFinished(() => tmux("kill-server"));
    await tmux("new-session", "-d", "-x", "100", "-y", "30", `TERM=vt220 ${SSH} box; echo exit $?; read`);
    await shows("root@");
    await tmux("send-keys", 'trap "stty size" WINCH; echo $TERM $(stty size)', "Enter");
    await shows("vt220 30 100");
    await tmux("resize-window", "-x", "120", "-y", "40");
    await shows("40 120");
    await tmux("send-keys", "(exit 6); exit", "Enter");
    await shows("exit 6\n");
  });

  test("sftp, the old scp, rsync and git work", async () => {
    await sh(box, "git init --quiet --bare --initial-branch main repo.git");
    const script = `mkdir -p 'tree/é ü'; echo hi >'tree/é ü/note'; chmod 751 'tree/é ü/note'
      printf '%s\\n' 'put -rp tree up' 'rename up moved' 'ln -s moved link' 'get -rp link/é* down' | sftp -F config -b - box >/dev/null
      stat -c %a down/note
      scp -O -F config 'box:moved/*/note' old; cat old
      rsync -a -e '${SSH}' tree box:synced; rsync -a -e '${SSH}' box:synced/tree/ back; diff -r tree back
      export GIT_SSH_COMMAND='ssh -F ${dir}/config'
      cd tree; git init --quiet; git add .; git -c user.name=a -c user.email=a@example.com commit --quiet -m first
      git push --quiet box:repo.git HEAD:main; git clone --quiet box:repo.git ../clone; git -C ../clone log --format=%s`;
    expect(await output(script)).toBe("751\nhi\nfirst");
  });

  test("-L and -D reach what the sandbox can, and nothing else", async () => {
    await sh(box, "head -c 5M /dev/urandom >page");
    await box.commands.start("python3 -m http.server 8000 --bind 127.0.0.1");
    await box.ports.waitFor(8000);
    const [local, socks] = [await freePort(), await freePort()];
    await started(`${SSH} -L ${local}:localhost:8000 -D ${socks} box 'echo up; cat'`);
    const viaSocks = `curl -sS --max-time 20 --socks5-hostname 127.0.0.1:${socks}`;
    const sum = await sh(box, "md5sum <page");
    expect(await output(`curl -fsS 127.0.0.1:${local}/page | md5sum`)).toBe(sum);
    expect(await output(`${viaSocks} localhost:8000/page | md5sum`)).toBe(sum);
    expect((await shell(`${viaSocks} ${PUBLIC_ADDRESS}`)).code).toBe(0);
    // The gateway's own loopback has the API at this port.
    expect((await shell(`${viaSocks} ${cluster.url}/healthz`)).code).not.toBe(0);
    await box.setEgress({ allow: [] });
    expect((await shell(`${viaSocks} ${PUBLIC_ADDRESS}`)).code).not.toBe(0);
    expect((await shell(`${SSH} -o ExitOnForwardFailure=yes -R 9000:localhost:1 box true`)).code).toBe(255);
  });

  test("a connection wakes the sandbox, and one that is cut hangs up on its command", async () => {
    await box.pause();
    const { child } = await started(`${SSH} box 'trap "touch hung-up; exit" HUP; echo up; sleep 600 & wait'`);
    expect((await box.refresh()).state).toBe("running");
    child.kill("SIGKILL");
    await expect.poll(() => sh(box, "ls")).toContain("hung-up");
  });

  test("revocation and expiry cut a connection, and the next is told why", async () => {
    const revoked = await box.ssh();
    use(revoked);
    const first = await started(`${SSH} box 'echo up; sleep 600'`);
    await box.revokeUrl(revoked.id);
    expect(await first.exited).toBe(255);
    expect(await shell(`${SSH} box true`)).toMatchObject({ code: 255, stderr: expect.stringContaining("was revoked") });
    const logged = async () => (await cluster.api("GET", `/v1/audit?actorId=${revoked.id}`)).json.items;
    await expect
      .poll(async () => (await logged()).map(({ action }) => action).sort())
      .toEqual(["sshCommand", "sshSignIn"]);
    expect((await logged())[0]).toMatchObject({ actor: { address: "127.0.0.1" }, targets: [box.id] });

    use(await box.ssh({ ttlMs: 4000 }));
    expect(await shell(`${SSH} box 'echo up; sleep 600'`)).toMatchObject({ code: 255, stdout: "up\n" });
  });
});

test("a registered key opens its organization's sandboxes by name, until it is deleted", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER, name: "Keyed" });
  const server = await keys.server();
  for (const type of ["rsa -b 2048", "ecdsa", "ed25519"]) {
    use({ ...server, user: "Keyed" });
    await output(`rm -f key key.pub; ssh-keygen -q -t ${type} -N '' -f key`);
    expect((await shell(`${SSH} box true`)).stderr).toContain("isn't registered");
    // As PowerShell saves it.
    const id = await output("sed 's/$/\\r/' key.pub | iconv -t UTF-16 >saved.pub; kilnbox ssh-key add saved.pub");
    expect(await output("ssh-keygen -l -f key.pub")).toContain((await keys.list())[0].fingerprint);
    const { exited } = await started(`${SSH} box 'echo $KILNBOX_SANDBOX_ID | tee id; sleep 600'`);
    await keys.delete(id);
    expect([await exited, await sh(box, "cat id; rm id")]).toEqual([255, box.id]);
  }
  expect((await shell("kilnbox ssh-key add key")).stderr).toContain("private key, so it wasn't sent");

  await new SshKeys(await cluster.newTenant(1)).add(readFileSync(`${dir}/key.pub`, "utf8"));
  for (const user of ["Keyed", box.id])
    expect(await shell(`${SSH} -l ${user} box true`)).toMatchObject({
      code: 255,
      stderr: expect.stringContaining("There is no sandbox"),
    });
});

test("ssh-config and `kilnbox ssh` need only the API's port", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER, name: "My.box" });
  await sh(box, "useradd --create-home guest");
  const script = `kilnbox ssh-config >own; echo hi >note
    ssh -F own My.box.kilnbox whoami; scp -F own note guest@My.box.kilnbox:
    kilnbox ssh My.box -F /dev/null stat -c %U /home/guest/note`;
  expect(await output(script)).toBe("root\nguest");
  expect(await shell("kilnbox ssh My.box -l guest -F /dev/null 'whoami; exit 3'")).toMatchObject({
    code: 3,
    stdout: "guest\n",
  });
  expect((await shell("ssh -F own absent.kilnbox true")).stderr).toContain('There is no sandbox "absent"');
});
