import { afterAll, beforeAll, inject } from "vitest";
import { Cluster } from "./cluster.ts";
import { NESTED } from "./host.ts";

/** The cluster that global-setup.ts started. Suites that kill services start their own. */
export const cluster = new Cluster(inject("cluster"));

/** A suite that starts its own cluster calls this first. Even an idle cluster takes a third of the nested host's CPU. */
export function stopSharedClusterIfNested() {
  if (!NESTED) return;
  beforeAll(() => cluster.kilnbox("down"));
  afterAll(() => cluster.up());
}

export { sh } from "./shell.ts";
