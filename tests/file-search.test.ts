import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { refusal } from "./support/refusal.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { NATIVE_SPEED_TIERS } from "./support/tiers.ts";

describe.each(NATIVE_SPEED_TIERS)("%s", (isolation) => {
  let box;
  let files;
  beforeAll(async () => {
    box = await cluster.create({ isolation });
    files = box.files;
    const tree = {
      "a.py": "one\nneedle (1)\n",
      "src/b.ts": "\uFEFFNeedle\r\nneedle\r\n",
      "src/deep/é ü.py": `${"x".repeat(5000)}needle${"y".repeat(5000)}`,
      "src/binary": "\0needle",
      ".git/config": "needle",
    };
    for (const [path, text] of Object.entries(tree)) await files.write(`/srv/app/${path}`, text);
    await sh(box, "cd /srv/app; mkfifo pipe; ln -s . loop; echo needle >secret; chmod 600 secret");
  });
  afterAll(() => box.kill());
  const [path, user] = ["/srv/app", "nobody"];
  const found = async (pattern, options) =>
    (await files.search(pattern, { path, user, ...options })).items.map((at) => `${at.path.slice(9)}:${at.line}`);

  test("a search gives the matching lines of the text files that its user can read", async () => {
    expect(await found("needle")).toEqual(["a.py:2", "src/b.ts:2", "src/deep/é ü.py:1"]);
    expect(await found("^needle$", { ignoreCase: true, user: "root" })).toEqual([
      "secret:1",
      "src/b.ts:1",
      "src/b.ts:2",
    ]);
    expect(await found("e (1", { literal: true })).toEqual(["a.py:2"]);
    expect(await found("needle", { glob: "src/**/*.py" })).toEqual(["src/deep/é ü.py:1"]);
    const [{ text }] = (await files.search("needle", { path: `${path}/src/deep/é ü.py` })).items;
    expect([text.length, text.includes("xneedley")]).toEqual([1000, true]);
    expect(await files.search("needle", { path, limit: 1 })).toEqual({
      items: [{ path: "/srv/app/a.py", line: 2, text: "needle (1)" }],
      truncated: true,
    });
    await expect(found("e (1")).rejects.toEqual(refusal("invalid_request", "set literal"));
    await expect(found("x", { path: "/absent" })).rejects.toEqual(refusal("ENOENT"));
  });

  test("a glob matches a name at any depth, or a path", async () => {
    const names = async (glob) => (await files.glob(glob, { path })).items.map(({ name }) => name);
    expect([await names("*.py"), await names("src/*.{py,ts}"), await names("dee?")]).toEqual([
      ["a.py", "é ü.py"],
      ["b.ts"],
      ["deep"],
    ]);
    expect(await files.glob("*.py", { path, limit: 2 })).toMatchObject({ truncated: false });
    await expect(names("[a")).rejects.toEqual(refusal("invalid_request", "isn't closed"));
  });

  test("a replacement changes its text and no other byte, or nothing", async () => {
    await files.write("note", Buffer.from("caf\xe9\r\na\r\nb\r\na\r\n", "latin1"), { mode: "751" });
    await expect(files.replace("note", "a\n", "")).rejects.toEqual(refusal("invalid_request", "2 times"));
    await expect(files.replace("note", "z", "")).rejects.toEqual(refusal("invalid_request", "isn't in the file"));
    await expect(files.replace("/srv/app/a.py", "one", "", { user })).rejects.toEqual(refusal("EACCES"));
    await expect(files.replace("/srv/app/pipe", "one", "")).rejects.toMatchObject({ status: 400 });
    expect([
      await files.replace("note", "a\nb", "$&\nc"),
      await files.replace("note", "a", "A", { replaceAll: true }),
    ]).toEqual([1, 2]);
    expect(Buffer.from(await files.readBytes("note")).toString("latin1")).toBe("cAf\xe9\r\n$&\r\nc\r\nA\r\n");
    expect((await files.stat("note")).mode).toBe("751");
  });

  test("replacements made at once all hold, and a repeat makes no second one", async () => {
    await files.write("list", "0 1 2 3 4 5 6 7");
    await Promise.all([..."01234567"].map((digit) => files.replace("list", digit, "x")));
    const request = {
      body: { path: "list", oldText: "x", newText: "xx", replaceAll: true },
      headers: { "idempotency-key": "k" },
    };
    for (const _ of [1, 2])
      expect((await cluster.api("POST", `/v1/sandboxes/${box.id}/files/replace`, request)).json).toEqual({ count: 8 });
    expect(await files.read("list")).toBe("xx xx xx xx xx xx xx xx");
  });
});
