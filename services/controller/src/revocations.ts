import { type Fleet, type FleetConfig, natsAccount, natsSystemAccess } from "@kilnbox/fleet";
import { repeat } from "@kilnbox/telemetry";
import { Bus } from "@kilnbox/transport";

const TELL_EVERY_MS = 1000;

/** Has NATS refuse revoked nodes, until the signal. A server forgets them when it restarts, so this tells it again and again. */
export async function keepNodesRevoked(
  { nodeRegistry, log }: Fleet,
  config: FleetConfig,
  signal: AbortSignal,
): Promise<void> {
  let system: Bus | undefined;
  let told: { nodes: string; account: { id: string; jwt: string } } | undefined;
  await repeat("revoke nodes", TELL_EVERY_MS, { signal, log }, async () => {
    const ids = [...(await nodeRegistry.revocations()).keys()];
    if (ids.length === 0) return;
    system ??= await Bus.connect({ urls: config.natsUrls, ...(await natsSystemAccess(config.secretKey)), signal }, log);
    // The same text each time, which a server that has it passes over.
    if (told?.nodes !== String(ids)) told = { nodes: String(ids), account: await natsAccount(config.secretKey, ids) };
    if (system.connected)
      system.connection.publish(`$SYS.REQ.ACCOUNT.${told.account.id}.CLAIMS.UPDATE`, told.account.jwt);
  });
  await system?.close();
}
