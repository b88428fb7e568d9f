import { Sandbox, Volumes } from "@kilnbox/sdk";
import { afterEach, expect, test } from "vitest";
import { env } from "./support/example.ts";
import { onHost, run, TOP } from "./support/host.ts";
import { cluster, sh } from "./support/shared-cluster.ts";

const { volumes } = cluster;
const mount = (name, more, settings) => cluster.create({ volumes: [{ name, path: "/data", ...more }], ...settings });
const refused = (call, code) => expect(call).rejects.toMatchObject({ code });
const FILL = "head -c 3000000 /dev/urandom >/data/big; md5sum /data/big >/data/sum";
const whole = (box) => sh(box, "md5sum --check /data/sum");

afterEach(async () => {
  for (const { name } of await volumes.list()) await volumes.delete(name);
});

test("data is whole in the next sandbox: after a delete, after a pause, and after a SIGKILL just after an fsync", async () => {
  await cluster.kilnbox("volume create data --size-gb 1");
  const first = await mount("data", {}, { isolation: "shared" });
  expect(first.info).toMatchObject({
    isolation: "dedicated",
    volumes: [{ name: "data", path: "/data", readOnly: false }],
  });
  expect(await sh(first, "ls -A /data", { user: "user" })).toBe("");
  await sh(first, FILL, { user: "user" });
  expect((await first.commands.run("fallocate -l 2G /data/more || rm /data/more")).stderr).toContain("No space left");
  await first.kill();

  const second = await mount("data");
  expect(second.info.start).toBe("snapshot");
  await whole(second);
  await sh(second, "echo before >/data/log");
  await second.pause();
  await refused(mount("data", { readOnly: true }), "volume_busy");
  await sh(second, "echo woken >>/data/log");
  await second.pause({ memory: false });
  const { exitCode } = await second.commands.run("echo synced | dd of=/data/log oflag=append conv=notrunc,fsync");
  await onHost(`kill -KILL ${(await cluster.slotOf(second)).pids.join(" ")}`);
  await expect.poll(async () => (await second.refresh()).state).toBe("failed");

  const third = await mount("data");
  expect([exitCode, await whole(third), await sh(third, "xargs </data/log")]).toEqual([
    0,
    "/data/big: OK",
    "before woken synced",
  ]);
  await sh(third, "echo last >/data/log");
  await third.pause();
  await third.kill();
  const cli = await run([`${TOP}kilnbox`, "run", "--volume", "data:/mnt/a:ro", "--", "cat", "/mnt/a/log"], { env });
  expect(cli.stdout).toBe("last\n");
});

test("a volume has one writer or many readers, readers fork, and a clone goes its own way", async () => {
  await volumes.create({ name: "data", sizeGb: 1 });
  const racing = await Promise.allSettled([mount("data"), mount("data")]);
  expect(racing.map(({ reason }) => reason?.code ?? "won").sort()).toEqual(["volume_busy", "won"]);
  const writer = racing.find(({ value }) => value).value;
  await sh(writer, FILL);
  expect((await volumes.get("data")).attachedTo).toEqual([{ sandboxId: writer.id, readOnly: false, saving: false }]);
  for (const call of [() => writer.fork(), () => volumes.clone("data", { name: "copy" }), () => volumes.delete("data")])
    await refused(call(), "volume_busy");
  await refused(writer.snapshot(), "invalid_request");
  await refused(writer.update({ lifecycle: { checkpointIntervalMs: 5000 } }), "invalid_request");
  await writer.kill();

  await using reader = await mount("data", { readOnly: true });
  await using child = (await reader.fork())[0];
  await whole(child);
  await refused(child.files.write("/data/x", ""), "EROFS");
  // This reaches only its own layer: the listing of /old/data below has no x.
  await sh(child, "mount -o remount,rw /data && touch /data/x && sync");
  await refused(mount("data"), "volume_busy");

  expect(await volumes.clone("data", { name: "copy" })).toMatchObject({ sizeGb: 1 });
  await using both = await mount(
    "copy",
    {},
    {
      volumes: [
        { name: "copy", path: "/data" },
        { name: "data", path: "/old/data/", readOnly: true },
      ],
    },
  );
  await whole(both);
  expect(await sh(both, "rm /data/big; ls /data /old/data | xargs")).toBe("/data: sum /old/data: big sum");
});

test("bad mounts and sizes are refused, and a volume is its organization's alone", async () => {
  const { id } = await volumes.create({ name: "data", sizeGb: 1 });
  await refused(volumes.create({ name: "data", sizeGb: 1 }), "name_taken");
  await refused(volumes.create({ name: "huge", sizeGb: 513 }), "invalid_request");
  await refused(mount("none"), "volume_not_found");
  for (const path of ["data", "/", "/x/../proc/y", "/etc/passwd"])
    await refused(mount("data", { path }), "invalid_request");
  expect((await volumes.get("data")).attachedTo).toEqual([]);

  const org = await cluster.admin.createOrganization({ name: `volumes-${id}`, maxStorageGb: 3 });
  const other = { url: cluster.url, apiKey: (await cluster.admin.createKey(org.id)).secret };
  await refused(Sandbox.create({ ...other, volumes: [{ name: id, path: "/data" }] }), "volume_not_found");
  await refused(new Volumes(other).clone(id, { name: "mine" }), "volume_not_found");
  await new Volumes(other).create({ name: "data", sizeGb: 2 });
  await refused(new Volumes(other).clone("data", { name: "copy" }), "quota_exceeded");
  expect(await new Volumes(other).list()).toHaveLength(1);
});
