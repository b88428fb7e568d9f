import { setTimeout as sleep } from "node:timers/promises";
import type { RuntimeName } from "@kilnbox/model";
import type { Assets } from "@kilnbox/node-agent/host";
import { Admin } from "@kilnbox/sdk";

export interface BenchCluster extends AsyncDisposable {
  url: string;
  apiKey: string;
  adminKey: string;
  dir: string;
  pids: Record<"gateway" | "agent" | "meter" | "controller" | "redis", number>;
}

/** As `up --runtime` takes it. */
export type RuntimeList = Exclude<RuntimeName, "runc">[];

export interface BenchOptions {
  assets: Assets;
  samples: number;
  cycles: number;
  /** With these pools, as `up --pool` names them, and no others. `launcher` is another release's `kilnbox` program. */
  startCluster(
    pools: Record<string, number>,
    options?: {
      variables?: Record<string, string>;
      launcher?: string;
      nodes?: number;
      runtime?: RuntimeList;
      databaseUrl?: string;
    },
  ): Promise<BenchCluster>;
  /** The path of the runsc that a cluster gets. */
  runsc(): Promise<string>;
  /** A Debian tree that has PostgreSQL installed. */
  postgres(): Promise<string>;
  /** The folder in which Playwright and E2B's desktop client are installed. */
  desktopClients(): Promise<string>;
  say(message: string): void;
  signal: AbortSignal;
}

export async function untilPoolsAreFull({ url, adminKey }: BenchCluster, signal: AbortSignal): Promise<void> {
  const admin = new Admin({ url, apiKey: adminKey });
  do await sleep(200, undefined, { signal });
  while ((await admin.nodes()).some(({ pools }) => pools.some(({ ready, target }) => ready < target)));
}
