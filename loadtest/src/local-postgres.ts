import { mkdtemp, readFile, rm } from "node:fs/promises";
import pRetry from "p-retry";
import { cpuMsOf } from "./host-use.ts";
import { run } from "./testbed/network.ts";
import { postgresCommand } from "./testbed/postgres.ts";
import { Service } from "./testbed/service.ts";

const PORT = "5432";

/** On loopback, in the benchmark's own network namespace. It syncs as a real one does. */
export async function startLocalPostgres(
  root: string,
): Promise<AsyncDisposable & { url: string; cpuMs(): Promise<number> }> {
  const [dir, password] = [await mkdtemp("/var/tmp/kilnbox-postgres-"), crypto.randomUUID()];
  await run(postgresCommand(root, dir, "init", password));
  const argv = postgresCommand(root, dir, "serve", "127.0.0.1", PORT, "-c", "shared_buffers=1GB");
  const server = new Service(argv, process.env, `${dir}/log`);
  await pRetry(() => run(postgresCommand(root, dir, "ready", PORT)), { minTimeout: 100 });
  return {
    url: `postgres://kilnbox:${password}@127.0.0.1:${PORT}/postgres`,
    async cpuMs() {
      const { pid = 0 } = server;
      const children = (await readFile(`/proc/${pid}/task/${pid}/children`, "utf8")).match(/\d+/g) ?? [];
      return [...children].reduce((sum, child) => sum + cpuMsOf(Number(child)), cpuMsOf(pid, { withEnded: true }));
    },
    async [Symbol.asyncDispose]() {
      await server.stop("SIGQUIT");
      await rm(dir, { recursive: true });
    },
  };
}
