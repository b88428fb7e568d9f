import { CHECKOUT, onHost, quote, SCRATCH } from "./host.ts";

/** The cluster's host and the mock world, at the two ends of a veth. The addresses are set aside for documentation. */
export const HOST_ADDRESS = "203.0.113.1";
export const PUBLIC_ADDRESS = "203.0.113.2";
/** Private, as most hosts' resolvers are. */
export const NAMESERVER = "10.77.0.53";
export const ALLOWED_PRIVATE = "192.168.77.7";
export const PRIVATE_ADDRESSES = [NAMESERVER, "172.20.0.7", "192.168.0.7", "100.64.0.7", "169.254.77.7"];

/** Gives the host a default route that ends in a namespace of mocks. */
export async function startWorld() {
  const links = await onHost("ip -brief link show up; ip route show default");
  if (/^default/m.test(links))
    throw new Error("This host has a route out. Run the tests with `npm test`, which takes it away.");
  const addresses = [...PRIVATE_ADDRESSES, ALLOWED_PRIVATE].map((address) => `ip address add ${address}/32 dev lo`);
  const inside = [
    "ip link set lo up",
    ...addresses,
    `exec node ${quote(`${CHECKOUT}/tests/support/mock-world.mjs`)} ${PUBLIC_ADDRESS} ${NAMESERVER}`,
  ];
  const pid = await onHost(`set -e
    cd ${SCRATCH}
    unshare --net bash -ec ${quote(["until ip link set uplink up 2>/dev/null; do sleep 0.1; done", `ip address add ${PUBLIC_ADDRESS}/24 dev uplink`, ...inside].join("\n"))} </dev/null &>/dev/null &
    until [[ $(readlink /proc/$!/ns/net) != $(readlink /proc/self/ns/net) ]]; do sleep 0.05; done
    ip link add world type veth peer name uplink netns $!
    ip address add ${HOST_ADDRESS}/24 dev world
    ip link set world up
    ip route add default via ${PUBLIC_ADDRESS}
    timeout 60 bash -c 'until (: </dev/tcp/${PUBLIC_ADDRESS}/80) 2>/dev/null; do sleep 0.1; done'
    echo $!`);
  return { pid, stop: () => onHost(`kill ${Number(pid)}`) };
}
