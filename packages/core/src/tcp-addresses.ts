import { idempotencyMismatch } from "@kilnbox/api-schema/common";
import type { PortRange, TcpAddress, TcpAddresses } from "@kilnbox/database";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { fingerprint } from "@kilnbox/model";
import type { FindServices } from "./locate.ts";

export type TcpServices = FindServices & { tcpAddresses: TcpAddresses; settings: { tcpPorts?: PortRange | undefined } };

async function freePortsOfEnded({ tcpAddresses, directory, catalogue }: TcpServices): Promise<void> {
  // What an unreachable node has may not all be known.
  if (await directory.nodes.isAnyUnlisted()) return;
  for (const { id, orgId, sandboxId } of await tcpAddresses.inUse()) {
    const entry = await directory.sandboxes.get(orgId, sandboxId);
    // One that is between two nodes may be in the catalogue alone, and one that failed may yet be recovered.
    const ended = entry
      ? entry.status.state === "killed"
      : ((await catalogue.head(sandboxId))?.state ?? "gone") === "gone";
    if (ended) await tcpAddresses.revoke(sandboxId, id);
  }
}

/** The ports of sandboxes that have ended are freed only when one is needed. */
export async function addTcpAddress(services: TcpServices, wanted: Omit<TcpAddress, "port">): Promise<TcpAddress> {
  const [{ tcpAddresses }, { tcpPorts }] = [services, services.settings];
  if (!tcpPorts)
    throw new ServiceError(
      "unsupported",
      "This cluster has no ports for raw TCP. Use `kilnbox tunnel`, or ask its operator to set --tcp-ports.",
    );
  const address = await tcpAddresses.add(wanted, tcpPorts).catch(async (error: unknown) => {
    if (!hasCode(error, "quota_exceeded", "no_capacity")) throw error;
    await freePortsOfEnded(services);
    return tcpAddresses.add(wanted, tcpPorts);
  });
  const termsOf = ({ targetPort, allowFrom }: typeof wanted): string => fingerprint([targetPort, allowFrom ?? []]);
  if (termsOf(address) !== termsOf(wanted)) throw idempotencyMismatch();
  return address;
}
