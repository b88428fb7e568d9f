import { LIMITS } from "@kilnbox/model";
import { expect, test } from "vitest";
import { onEachDatabase } from "../../../tests/support/databases.ts";
import { Organizations, SshKeys, TcpAddresses } from "./index.ts";

const wanted = (id, orgId = "acme") => ({ id, orgId, sandboxId: "s1", targetPort: 80, expiresAtMs: Date.now() + 1e6 });

onEachDatabase(({ open }) => {
  async function openWithOther() {
    const { db } = await open();
    await new Organizations(db).add({ id: "other", name: "other", currency: "USD" });
    return db;
  }

  test("no port is given out twice, and the one that has been free for longest goes next", async () => {
    const [addresses, range] = [new TcpAddresses(await openWithOther()), { first: 1, last: 8 }];
    const asked = Array.from({ length: 7 }, (_, n) => addresses.add(wanted(`u${n}`, n % 2 ? "acme" : "other"), range));
    const given = await Promise.all(asked);
    expect(given.map(({ port }) => port).sort()).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect(await addresses.add(wanted("u1"), range)).toEqual(given[1]);
    await addresses.revoke("s1", "u3");
    const next = async (id) => (await addresses.add(wanted(id), range)).port;
    expect([await next("a"), await next("b")]).toEqual([8, given[3].port]);
    await expect(next("c")).rejects.toMatchObject({ code: "no_capacity" });
  });

  test("one organization can't take every port", async () => {
    const [addresses, range] = [new TcpAddresses(await openWithOther()), { first: 1, last: 1000 }];
    for (let n = 0; n < LIMITS.maxTcpAddresses; n++) await addresses.add(wanted(`u${n}`), range);
    await expect(addresses.add(wanted("more"), range)).rejects.toMatchObject({ code: "quota_exceeded" });
    expect(await addresses.add(wanted("more", "other"), range)).toMatchObject({ orgId: "other" });
  });

  test("a public key has one organization, which alone can delete it", async () => {
    const keys = new SshKeys(await openWithOther());
    const key = {
      name: "key",
      fingerprint: "SHA256:a",
      publicKey: "a",
      allowFrom: ["::1", "192.0.2.0/24"],
      expiresAt: null,
    };
    const first = await keys.add({ ...key, id: "k1", orgId: "acme" });
    expect([await keys.add({ ...key, id: "k2", orgId: "other" }), first]).toMatchObject([{ id: "k1" }, key]);
    expect([await keys.delete("other", "k1"), await keys.delete("acme", "k1")]).toEqual([false, true]);
    expect(await keys.withFingerprint("SHA256:a")).toBe(undefined);
  });
});
