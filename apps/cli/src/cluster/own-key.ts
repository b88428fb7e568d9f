import { hasCode } from "@kilnbox/errors";
import { Admin, Sandbox } from "@kilnbox/sdk";
import { say } from "../terminal.ts";
import type { Access, LocalCluster } from "./local-cluster.ts";

/** Whether the gateway refuses the key that the cluster keeps for local commands. False if the gateway can't be asked. */
export async function isKeyRevoked({ url, apiKey }: Access): Promise<boolean> {
  return Sandbox.clusterInfo({ url, apiKey, signal: AbortSignal.timeout(2000) }).then(
    () => false,
    (error: unknown) => hasCode(error, "unauthenticated"),
  );
}

/** Replaces that key if it has been revoked. Whoever can read it can also read the admin key, so this grants nothing new. */
export async function accessWithValidKey(cluster: LocalCluster): Promise<Access> {
  const access = await cluster.access();
  if (!(await isKeyRevoked(access))) return access;
  await using _lock = await cluster.lock();
  const config = await cluster.config();
  if (config.secrets.apiKey === access.apiKey) {
    const admin = new Admin({ url: access.url, apiKey: access.adminKey });
    const { secret: apiKey } = await admin.account("default").createKey({ name: "bootstrap" });
    await cluster.saveConfig({ ...config, secrets: { ...config.secrets, apiKey } });
    say("The cluster's own key had been revoked, so a new one takes its place.");
  }
  return await cluster.access();
}
