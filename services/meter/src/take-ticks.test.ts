import { UsageTick } from "@kilnbox/proto";
import { createLogger } from "@kilnbox/telemetry";
import { sql } from "kysely";
import { expect, test, vi } from "vitest";
import { HOUR, openLedger, T0, termsOf, tickOf } from "../../../tests/support/databases.ts";
import { takeTicks } from "./take-ticks.ts";

test("a tick that the ledger refuses gets no receipt, and holds up no other node's", async () => {
  const ledger = await openLedger("sqlite::memory:");
  await sql`create trigger refuse before insert on usage when new.node_id = 'n2'
    begin select raise(abort, 'refused'); end`.execute(ledger.db);
  const receipts = [];
  const bus = {
    publishReceipt: (nodeId) => receipts.push(nodeId),
    async *ticks() {
      for (const nodeId of ["n1", "n2", "n3", "n4"]) {
        const tick = UsageTick.fromPartial({ incarnation: "i", ...tickOf([[termsOf(`on${nodeId}`), 0, HOUR]], T0) });
        yield { nodeId, read: () => tick, settle() {} };
      }
    },
  };
  await takeTicks(bus, ledger, new AbortController().signal, createLogger("test", "silent"));
  const rows = await ledger.db.selectFrom("usage").select("node_id").execute();
  expect([receipts, rows.map((row) => row.node_id).sort()]).toEqual(Array(2).fill(["n1", "n3", "n4"]));
});

test("when many rows are opened at once, they go in a batch at a time", async () => {
  const ledger = await openLedger("sqlite::memory:");
  const record = vi.spyOn(ledger.intake, "record");
  const bus = {
    publishReceipt() {},
    async *ticks() {
      for (const [node, count] of [1000, 1000, 1000, 0].entries()) {
        const entries = Array.from({ length: count }, (_, n) => ({
          opened: { id: `u${node}x${n}`, startMs: T0, terms: termsOf(`s${node}x${n}`) },
        }));
        const tick = UsageTick.fromPartial({ incarnation: "i", entries });
        yield { nodeId: `n${node}`, read: () => tick, settle() {} };
      }
    },
  };
  await takeTicks(bus, ledger, new AbortController().signal, createLogger("test", "silent"));
  expect(record.mock.calls.map(([ticks]) => ticks.map(({ nodeId }) => nodeId))).toEqual([
    ["n0", "n1"],
    ["n2", "n3"],
  ]);
  expect(await ledger.db.selectFrom("usage").select("id").execute()).toHaveLength(3000);
});

test("of a node's ticks that wait, only the latest is kept, and one that is delivered again doesn't replace it", async () => {
  const [receipts, settled] = [[], []];
  const bus = {
    publishReceipt: (_, { lastNumber }) => receipts.push(lastNumber),
    async *ticks() {
      for (const lastNumber of [2, 3, 1]) {
        const read = () => UsageTick.fromPartial({ incarnation: "i", lastNumber });
        yield { nodeId: "n", sequence: lastNumber, read, settle: () => settled.push(lastNumber) };
      }
    },
  };
  await takeTicks(
    bus,
    await openLedger("sqlite::memory:"),
    new AbortController().signal,
    createLogger("test", "silent"),
  );
  expect([receipts, settled]).toEqual([[3], [2, 1, 3]]);
});
