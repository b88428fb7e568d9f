import { Organizations, resealAll, Sealer } from "@kilnbox/database";
import { expect, test } from "vitest";
import { onEachDatabase } from "../../../tests/support/databases.ts";
import { StoreKeys } from "./store-keys.ts";
import { Trust } from "./trust.ts";

const [OLD, NEW] = ["o".repeat(32), "n".repeat(32)];

onEachDatabase(({ open }) => {
  test("a rotation destroys an organization's key and loses no data key, while more are made", async () => {
    const { db } = await open();
    await new Organizations(db).add({ id: "other", name: "other", currency: "USD" });
    const keys = new StoreKeys(db, new Sealer(OLD));
    const ids = Array.from({ length: 250 }, (_, n) => `b${n}`);
    const made = new Map([...(await keys.obtain("acme", ids)), ...(await keys.obtain("other", ["theirs"]))]);
    const orgKeys = async () =>
      (await db.selectFrom("org_keys").select("id").orderBy("org_id").execute()).map(({ id }) => id);
    const [own, theirs] = await orgKeys();
    async function makeMore() {
      for (let n = 0; n < 20; n++) made.set(`late${n}`, await keys.obtainOne("acme", `late${n}`));
    }
    await Promise.all([keys.rotate("acme"), makeMore()]);
    expect(await orgKeys()).toEqual([expect.not.stringContaining(own), theirs]);
    expect(await keys.find([...made.keys()])).toEqual(made);
    expect(new Set(made.values()).size).toBe(made.size);
  });

  test("once all is sealed again, the new sealing key opens it alone, and the old one nothing", async () => {
    const { db } = await open();
    const { ca } = await Trust.open(db, new Sealer(OLD));
    const made = await new StoreKeys(db, new Sealer(OLD)).obtain("acme", ["b"]);
    const both = new Sealer(NEW, OLD);
    expect(await new StoreKeys(db, both).find(["b"])).toEqual(made);
    expect([(await resealAll(db, both)) > 1, await resealAll(db, both)]).toEqual([true, 0]);
    expect([await new StoreKeys(db, new Sealer(NEW)).find(["b"]), (await Trust.open(db, new Sealer(NEW))).ca]).toEqual([
      made,
      ca,
    ]);
    await expect(new StoreKeys(db, new Sealer(OLD)).find(["b"])).rejects.toThrow("KILNBOX_SEALING_KEYS");
  });
});
