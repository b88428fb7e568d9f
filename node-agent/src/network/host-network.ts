import type { Logger } from "@kilnbox/telemetry";
import type { NodeConfig } from "../config.ts";
import { hostAddress } from "./addresses.ts";
import { startDnsRelay } from "./dns-relay.ts";
import type { Network } from "./network.ts";

const FIREWALL_CHECK_MS = 2000;

/** Brings up the node's firewall and DNS, and keeps the firewall up. Closing this leaves the firewall in place. */
export async function startNetwork(
  network: Network,
  config: NodeConfig,
  log: Logger,
): Promise<{ block: number; close(): void }> {
  const block = await network.claimBlock();
  await network.open(block, config.allowPrivate);
  const dns = await startDnsRelay(hostAddress(block), config.nameservers);
  const check = async (): Promise<void> => {
    if (await network.firewallStands()) return;
    log.error("the firewall table was removed by another program; restoring it");
    await network.open(block, config.allowPrivate);
  };
  const timer = setInterval(
    () => check().catch((err: unknown) => log.error({ err }, "the firewall could not be restored")),
    FIREWALL_CHECK_MS,
  );
  return {
    block,
    close() {
      clearInterval(timer);
      dns.close();
    },
  };
}
