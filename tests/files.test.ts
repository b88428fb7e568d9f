import { createHash, randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cluster, sh } from "./support/shared-cluster.ts";
import { CONTRACT_TIERS } from "./support/tiers.ts";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

describe.each(CONTRACT_TIERS)("%s", (isolation) => {
  let box;
  beforeAll(async () => {
    box = await cluster.create({ isolation });
  });
  afterAll(() => box.kill());

  test.each([0, 20_000, 200_000, 8_000_000])("%i random bytes arrive whole, both ways", async (size) => {
    const bytes = randomBytes(size);
    await box.files.write("/tmp/data", bytes);
    expect(await sh(box, "sha256sum </tmp/data")).toBe(`${sha256(bytes)}  -`);
    expect(sha256(await box.files.readBytes("/tmp/data"))).toBe(sha256(bytes));
  });

  test("any legal name works", async () => {
    const name = "-a b+c%20&#?'\"$(id)\n🔥\\";
    await box.files.write(`names/${name}`, "\uFEFFtext");
    expect((await box.commands.run(["cat", `/root/names/${name}`])).stdout).toBe("\uFEFFtext");
    expect(await box.files.read(`~/names/${name}`)).toBe("\uFEFFtext");
  });

  test("an overwrite that is cut off leaves the old file whole, and nothing beside it", async () => {
    await box.files.write("/tmp/cut/file", "old");
    const [abort, usedKb] = [new AbortController(), Number(await sh(box, "df --output=used / | tail -1"))];
    const endless = new ReadableStream({ start: (stream) => stream.enqueue(randomBytes(4_000_000)) });
    const writing = box.files.write("/tmp/cut/file", endless, { signal: abort.signal }).catch((error) => error);
    await expect.poll(() => sh(box, "df --output=used / | tail -1").then(Number)).toBeGreaterThan(usedKb + 2000);
    abort.abort();
    expect((await writing).name).toBe("AbortError");
    await expect.poll(() => sh(box, "ls -A /tmp/cut")).toBe("file");
    expect(await box.files.read("/tmp/cut/file")).toBe("old");
  });

  test("a user's permissions apply, and that user owns all that is made", async () => {
    await box.files.write("new/deep/f", "mine", { user: "user" });
    expect(await sh(box, "stat -c %U new new/deep new/deep/f | uniq; rm -r new", { user: "user" })).toBe("user");
    await box.files.write("/home/user/roots", "not yours");
    await expect(box.files.write("/etc/new", "x", { user: "user" })).rejects.toMatchObject({
      code: "EACCES",
      status: 403,
    });
    await expect(box.files.write("roots", "x", { user: "user" })).rejects.toMatchObject({ code: "EACCES" });
    await expect(box.files.read("/etc/shadow", { user: "user" })).rejects.toMatchObject({ code: "EACCES" });
  });

  test("an overwrite goes through a symlink, and keeps the file's mode and owner", async () => {
    await sh(box, "install -m 750 -o user /dev/null /tmp/script && ln -s script /tmp/link");
    await box.files.write("/tmp/link", "new");
    expect(await sh(box, "stat -c '%a %U' /tmp/script; readlink /tmp/link; cat /tmp/script")).toBe(
      "750 user\nscript\nnew",
    );
  });

  test.each([10, 600_000])("a write of %i bytes goes into the file that is there, as a shell's would", async (size) => {
    const path = `/tmp/shared-${size}`;
    await sh(box, `install -m 666 /dev/null ${path}; ln ${path} ${path}.twin; tail -f ${path} >${path}.seen 2>&1 &`);
    await expect.poll(() => sh(box, `ls -l /proc/[0-9]*/fd 2>/dev/null | grep -c '${path}$'; true`)).toBe("1");
    await box.files.write(path, randomBytes(size), { user: "user" });
    expect(await sh(box, `stat -c '%U %a %h %s' ${path}.twin`)).toBe(`root 666 2 ${size}`);
    await expect.poll(async () => (await box.files.stat(`${path}.seen`)).sizeBytes).toBe(size);
  });

  test.each([10, 600_000])("a watch sees a new file of %i bytes made and written, under its own name", async (size) => {
    const dir = `/tmp/watched-${size}`;
    await box.files.mkdir(dir);
    const [changes, seen] = [await box.files.watch(dir), new Set()];
    await box.files.write(`${dir}/new`, randomBytes(size));
    await box.files.mkdir(`${dir}/end`);
    for await (const { type, path } of changes) {
      if (path.endsWith("end")) break;
      seen.add(`${type} ${path.slice(dir.length)}`);
    }
    expect([...seen]).toEqual(["create /new", "write /new"]);
  });

  test("a program that is running can be replaced", async () => {
    await sh(
      box,
      "cp /bin/sleep /tmp/running; /tmp/running 600 &>/dev/null & until [ /proc/$!/exe -ef /tmp/running ]; do :; done",
    );
    await box.files.write("/tmp/running", "#!/bin/sh\necho new");
    expect(await sh(box, "/tmp/running")).toBe("new");
  });

  test("the files that name the machine can be written like any other", async () => {
    await box.files.write("/etc/hosts", `${await box.files.read("/etc/hosts")}127.0.0.9 added\n`);
    expect(await sh(box, "getent hosts added; ls -A /etc | grep -c kilnbox; true")).toMatch(/^127\.0\.0\.9 +added\n0$/);
  });

  test("errors carry the kernel's code", async () => {
    await sh(box, "mkfifo /tmp/fifo; ln -s loop /tmp/loop");
    const cases = {
      "/missing": "ENOENT",
      "/etc": "EISDIR",
      "/etc/passwd/x": "ENOTDIR",
      "/tmp/fifo": "EINVAL",
      "/dev/zero": "EINVAL",
      "/tmp/loop": "ELOOP",
    };
    for (const [path, code] of Object.entries(cases)) {
      await expect(box.files.read(path), path).rejects.toMatchObject({ code, message: expect.stringContaining(path) });
      if (code !== "ENOENT") await expect(box.files.write(path, "x"), path).rejects.toMatchObject({ code });
    }
  });

  test("a download that no one reads holds up no other call", async () => {
    await sh(box, "truncate -s 1G /tmp/large");
    const stalled = await box.files.readStream("/tmp/large");
    await box.files.write("/tmp/small", "through");
    expect(await sh(box, "cat /tmp/small")).toBe("through");
    await stalled.cancel();
  });
});
