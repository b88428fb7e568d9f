import { existsSync } from "node:fs";
import { Images, Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { onHost, quote } from "./support/host.ts";
import { bash, busybox, folder, ociArchive, program, skopeo, startRegistry } from "./support/oci.ts";
import { visit } from "./support/preview.ts";
import { refusal } from "./support/refusal.ts";
import { scaled } from "./support/scale.ts";
import { open } from "./support/screen.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { sshClient } from "./support/ssh.ts";
import { tarOf } from "./support/tar.ts";
import { CONTRACT_TIERS, capabilitiesOf, NATIVE_SPEED_TIERS, QUICK_TIER } from "./support/tiers.ts";

const { images } = cluster;
let registry;
const pull = (name, tag, more) =>
  images.import({ name, reference: `${registry.access.host}/${tag}`, registries: [registry.access], ...more });

beforeAll(async () => {
  registry = await startRegistry();
});
afterAll(async () => {
  await registry.stop();
  for (const { name } of await images.list()) await images.delete(name);
  expect(await Sandbox.list(cluster.connection), "a builder is left").toEqual([]);
});

describe("an image from a registry", () => {
  const { use, shell } = sshClient();
  const CONFIG = { User: "app", WorkingDir: "/srv/app", Env: ["PATH=/opt/bin:/bin", "COLOUR=red=ish", "SIZE=small"] };
  // CAP_NET_BIND_SERVICE, permitted and effective.
  const capability = Buffer.from("0100000200040000000000000000000000000000", "hex");
  const LAYERS = [
    [
      ...["srv", "t", "t/opaque", "t/gone"].map((path) => folder(path)),
      folder("srv/app", { uid: 1234, gid: 1234 }),
      ...["t/deleted", "t/opaque/old", "t/gone/file", "t/replaced", "t/é ü"].map((path) => ({ path })),
      { path: "t/setuid", mode: 0o4755, uid: 1234, gid: 42, mtime: new Date(1e12) },
      { path: "t/hard", type: "Link", linkpath: "t/setuid" },
      { path: "t/soft", type: "SymbolicLink", linkpath: "../nowhere", uid: 7 },
      { path: "t/fifo", type: "FIFO", mode: 0o600 },
      {
        path: "pax",
        type: "ExtendedHeader",
        content: Buffer.concat([Buffer.from("57 SCHILY.xattr.security.capability="), capability, Buffer.from("\n")]),
      },
      { path: "t/capable", mode: 0o755, content: program("busybox") },
    ],
    [
      ...["t/.wh.deleted", "t/.wh.gone", "t/opaque/.wh..wh..opq"].map((path) => ({ path, content: "" })),
      { path: "t/opaque/young", gid: 5 },
      folder("t/replaced", { mode: 0o2750 }),
    ],
  ];
  let digest;
  beforeAll(async () => {
    digest = await registry.push("team/app:1", ociArchive([busybox(), bash(), ...LAYERS], CONFIG));
    expect(await pull("app", "team/app:1")).toMatchObject({ name: "app", digest, user: "app", workdir: "/srv/app" });
  });

  test.each(CONTRACT_TIERS)(
    "has its user, folder and variables at every entry point, and its whole tree: %s",
    async (isolation) => {
      await using box = await cluster.create({ image: "app", isolation, env: { SIZE: "large" } });
      const ask = 'echo "$(id -un) $PWD $HOME $PATH $COLOUR $SIZE"';
      const answer = "app /srv/app /home/app /opt/bin:/bin red=ish large";
      const [child] = await box.fork();
      for (const each of [box, child]) {
        expect(await sh(each, ask)).toBe(answer);
        expect((await each.runCode(ask, { language: "bash" })).stdout.trim()).toBe(answer);
        const screen = await open(await each.pty.create());
        screen.type(`${ask}; exit\r`);
        await screen.shows(answer);
      }
      await child.kill();
      expect(await sh(box, ask, { user: "root", cwd: "/t", env: { SIZE: "huge" } })).toBe(
        "root /t /root /opt/bin:/bin red=ish huge",
      );
      use(await box.ssh());
      expect((await shell(`ssh -F config box ${quote(ask)}; touch sent; scp -F config sent box:`)).stdout.trim()).toBe(
        answer,
      );
      expect(await box.files.stat("/srv/app/sent")).toMatchObject({ uid: 1234 });
      await box.files.write("note", "");
      expect(await box.files.stat("/srv/app/note")).toMatchObject({ uid: 1234 });

      const tree = await sh(
        box,
        "cd /t; find . | sort | while read -r f; do stat -c '%A %u:%g %n' \"$f\"; done; stat -c '%h %Y' hard",
        { user: "root" },
      );
      expect(tree.split("\n")).toEqual([
        "drwxr-xr-x 0:0 .",
        "-rwxr-xr-x 0:0 ./capable",
        "prw------- 0:0 ./fifo",
        "-rwsr-xr-x 1234:42 ./hard",
        "drwxr-xr-x 0:0 ./opaque",
        "-rw-r--r-- 0:5 ./opaque/young",
        "drwxr-s--- 0:0 ./replaced",
        "-rwsr-xr-x 1234:42 ./setuid",
        "lrwxrwxrwx 7:0 ./soft",
        "-rw-r--r-- 0:0 ./é ü",
        "2 1000000000",
      ]);
      expect(await box.files.stat("/t/soft")).toMatchObject({ target: "../nowhere" });
      if (capabilitiesOf(isolation).bootsLinux)
        expect(await sh(box, "exec -a grep /t/capable CapPrm /proc/self/status")).toMatch(/0400$/);
    },
  );

  test("is its organization's alone, until the operator publishes it", async () => {
    const other = await cluster.newTenant();
    const { id } = await images.get("app");
    for (const image of ["app", `app@${id}`])
      await expect(Sandbox.create({ ...other, image })).rejects.toMatchObject({ code: "image_not_found" });
    const [build] = await images.builds();
    await expect(new Images(other).followBuild(build.id)).rejects.toMatchObject({ code: "not_found" });
    await cluster.kilnbox("image publish app --as common");
    expect(await new Images(other).list()).toMatchObject([{ id, name: "common", published: true }]);
    await expect(new Images(other).delete("common")).rejects.toMatchObject({ code: "forbidden" });
    await using box = await cluster.create({ image: "common", isolation: "shared" });
    await cluster.kilnbox("image unpublish common");
    expect([await new Images(other).list(), await sh(box, "id -un")]).toEqual([[], "app"]);
  });

  test("stays with its sandboxes when its tag moves; and one with only a static binary, packed by zstd, runs", async () => {
    await using old = await cluster.create({ image: "app:latest", isolation: "shared" });
    const only = ociArchive([[{ path: "busybox", mode: 0o755, content: program("busybox") }]], { User: "65532" });
    const moved = await registry.push("team/app:1", only, "--dest-compress-format zstd");
    const image = await pull("app", "team/app:1");
    expect([image.digest, moved === digest, image.id === old.info.imageId]).toEqual([moved, false, false]);
    await old.pause({ memory: false });
    expect(await sh(old, "id -un")).toBe("app");
    for (const isolation of scaled([QUICK_TIER], CONTRACT_TIERS)) {
      await using box = await cluster.create({ image: "app", isolation });
      expect(box.info).toMatchObject({ image: "app", imageId: image.id });
      expect(await sh(box, ["/busybox", "id", "-u"])).toBe("65532");
      await box.files.write("/tmp/note", "kept");
      expect(await sh(box, ["/busybox", "cat", "/tmp/note"])).toBe("kept");
      expect(await box.commands.run("true")).toMatchObject({ exitCode: 127, stderr: "/bin/sh: command not found\n" });
    }
  });

  test("says why it can't be had, and never shows the password", async () => {
    const wrong = { registries: [{ ...registry.access, password: "guess-1234" }] };
    const error = await pull("none", "team/app:1", wrong).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "build_failed", message: expect.stringContaining("authentication required") });
    expect(JSON.stringify([error.message, await images.builds()])).not.toContain("guess-1234");
    await expect(pull("none", "team/app:2")).rejects.toThrow(refusal("build_failed", "manifest unknown"));
    await expect(pull("base", "team/app:1")).rejects.toThrow(refusal("invalid_request", "built-in"));
    await expect(images.get("none")).rejects.toMatchObject({ code: "image_not_found" });
  });
});

test("what `docker save` wrote is imported, and nothing in a hostile image gets out of its root", async () => {
  const outside = `/var/tmp/kilnbox-escape-${process.pid}`;
  const hostile = [
    { path: "up", type: "SymbolicLink", linkpath: "/var/tmp" },
    { path: `up/kilnbox-escape-${process.pid}` },
    { path: `../../../../..${outside}-2` },
    { path: "etc/resolv.conf", type: "SymbolicLink", linkpath: `${outside}-3` },
    { path: "etc/hosts", type: "SymbolicLink", linkpath: `../../../../../../../..${outside}-4` },
    { path: "disk", type: "BlockDevice", devmaj: 254, devmin: 0, mode: 0o666 },
  ];
  const archive = await skopeo(ociArchive([busybox(), hostile]), "copy oci:in docker-archive:out:hostile:1");
  await images.import({ name: "hostile", archive });
  await using box = await cluster.create({ image: "hostile", isolation: QUICK_TIER });
  expect(await sh(box, `cat ${outside} ${outside}-2; head -c 1 /disk 2>/dev/null | wc -c`)).toBe("newnew0");
  expect(["", "-2", "-3", "-4"].filter((end) => existsSync(outside + end))).toEqual([]);
});

test("an image that is too large, for another CPU, or no image at all is refused", async () => {
  // Only the header of this terabyte is there, so it is refused for its size before any of it is read.
  const bomb = tarOf([{ path: "zeros", size: 2 ** 40, content: Buffer.alloc(2 ** 20) }]);
  const expectRefused = (why, archive, more) =>
    expect(images.import({ name: "none", archive, ...more })).rejects.toThrow(refusal("build_failed", why));
  await expectRefused("more than 5120 MB", ociArchive([bomb]));
  await expectRefused("more than 1 MB", ociArchive([busybox()]), { maxSizeMb: 1 });
  await expectRefused("linux/arm64", ociArchive([busybox()], {}, "arm64"));
  await expectRefused("docker export", tarOf(busybox()));
  await expectRefused("isn't a tar archive", "not an archive");
});

describe("a start command", () => {
  const cmd = "mkdir -p /www; date +%s >>/www/starts; sleep 3; exec httpd -f -p 8080 -h /www";
  beforeAll(() =>
    images.import({
      name: "slow",
      archive: ociArchive([busybox()], { Cmd: ["sh", "-c", cmd] }),
      start: { readyPort: 8080 },
    }),
  );

  test.each(NATIVE_SPEED_TIERS)("is already serving when a sandbox comes from the pool: %s", async (isolation) => {
    const pool = { image: "default/slow", isolation };
    await cluster.admin.setPool({ ...pool, min: 1 });
    try {
      await expect.poll(() => cluster.admin.pools()).toMatchObject([{ ...pool, ready: 1 }]);
      const askedAt = Date.now() / 1000;
      await using box = await cluster.create({ image: "slow", isolation });
      const { token, url } = await box.previewUrl(8080);
      const { status, body } = await visit(`${new URL(url).origin}/starts`, { headers: { "x-kilnbox-token": token } });
      expect([box.info.start, status, body]).toEqual(["pool", 200, expect.stringMatching(/^\d+\n$/)]);
      expect(Number(body) + 3).toBeLessThan(askedAt);
    } finally {
      await cluster.admin.deletePool(pool);
    }
  });

  test("that fails fails the build, with its output", async () => {
    const start = { cmd: "echo no config >&2; exit 3", readyCmd: "false" };
    await expect(images.import({ name: "none", archive: ociArchive([busybox()]), start })).rejects.toThrow(
      refusal("build_failed", /exit code 3.*no config/s),
    );
    await expect(images.get("none")).rejects.toMatchObject({ code: "image_not_found" });
  });
});

test("an image leaves the store once it has no name and no sandbox", async () => {
  await using own = await Cluster.start("--pool shared=0,dedicated=0,hardened=0 --keep-deleted 5s");
  const stored = async () => (await onHost(`ls ${own.path("store/images-2")}`)).split("\n");
  const add = async (name) => (await own.images.import({ name, archive: ociArchive([busybox()]) })).id;
  const [named, used] = [await add("named"), await add("used"), await add("unused")];
  const box = await own.create({ image: "used", isolation: "shared" });
  for (const name of ["used", "unused"]) await own.images.delete(name);
  await expect.poll(stored).toEqual([named, used].sort());
  await box.kill();
  await expect.poll(stored).toEqual([named]);
});
