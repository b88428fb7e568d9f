import { GUEST } from "../../guest-client/guest-network.ts";
import type { JailCommand } from "../../host/launcher.ts";
import { GUEST_MAC, TAP, TAP_MAC } from "../../network/addresses.ts";
import { withoutLinkLocalAddress } from "../../network/link-local.ts";
import { JAILED } from "./runsc-arguments.ts";

const IP = ["/usr/bin/ip", "-batch", "-"];

const script = (lines: string[]): string => `${lines.join("\n")}\n`;

/**
 * gVisor's network stack writes frames straight to its link, past every firewall hook in its own namespace. So its link leads to
 * the jail's namespace, which routes and filters for it as for a microVM, and where the link has the name of a microVM's tap.
 */
export function linkCommands({ online }: { online: boolean }): JailCommand[] {
  const inGuest = (lines: string[]): JailCommand => ({
    argv: ["/usr/bin/nsenter", `--net=${JAILED.guestNetwork}`, ...IP],
    stdin: script(["link set lo up", ...lines]),
  });
  if (!online) return [inGuest([])];
  return [
    {
      argv: IP,
      stdin: script([`link add ${TAP} type veth peer name eth0 address ${GUEST_MAC} netns ${JAILED.guestNetwork}`]),
    },
    inGuest([
      ...withoutLinkLocalAddress("eth0"),
      `address add ${GUEST.address}/30 dev eth0`,
      "link set eth0 up",
      `neighbour add ${GUEST.gateway} lladdr ${TAP_MAC} dev eth0 nud permanent`,
      `route add default via ${GUEST.gateway}`,
    ]),
  ];
}
