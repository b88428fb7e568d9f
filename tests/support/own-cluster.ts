import { afterAll, beforeAll, describe, inject, vi } from "vitest";
import { Cluster, PORTS } from "./cluster.ts";
import { startPostgres } from "./servers.ts";
import { ALLOWED_PRIVATE, NAMESERVER } from "./world.ts";

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

/**
 * Runs a suite against a cluster on each kind of database. They mostly wait for seconds to pass, so they run side by side.
 * `settings` may start what the cluster needs, and add how to stop it to `undo`.
 */
export function onClusterOfEachDatabase(settings, suite) {
  describe.concurrent.each([
    ["SQLite", 0],
    ["PostgreSQL", 1],
  ])("on %s", (kind, index) => {
    const context = { kind };
    const undo = [];
    beforeAll(async () => {
      const postgres = kind === "PostgreSQL" && (await startPostgres());
      if (postgres) undo.push(postgres.stop);
      const { flags, env = "" } = await settings(context, undo);
      const database = postgres ? `KILNBOX_DATABASE_URL=${await postgres.newDatabase()}` : "";
      context.cluster = await Cluster.start(`${flags} --nameserver ${NAMESERVER} --allow-private ${ALLOWED_PRIVATE}`, {
        port: PORTS[1] + index,
        env: `${env} ${database} NODE_EXTRA_CA_CERTS=${inject("worldCaFile")}`,
      });
      undo.push(() => context.cluster.purge());
    });
    afterAll(async () => {
      for (const step of undo.reverse()) await step();
    });
    describe("", { concurrent: false }, () => suite(context));
  });
}
