import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { issue, newAuthority } from "@kilnbox/certificates";
import { CHECKOUT, LOCAL_SCRATCH, NESTED, onHost, quote, TOP } from "./host.ts";
import { MODELS } from "./mock-models.mjs";

/** The cluster's host and the mock world, at the two ends of a veth. The addresses are set aside for documentation. */
export const HOST_ADDRESS = "203.0.113.1";
export const PUBLIC_ADDRESS = "203.0.113.2";
export const SECOND_ADDRESS = "203.0.113.3";
export const IPV6_ADDRESS = "2001:db8::2";
/** Private, as most hosts' resolvers are. */
export const NAMESERVER = "10.77.0.53";
export const ALLOWED_PRIVATE = "192.168.77.7";
export const PRIVATE_ADDRESSES = [NAMESERVER, "172.20.0.7", "192.168.0.7", "100.64.0.7", "169.254.77.7"];

/** What the world has been asked since the last call. */
export const worldSaw = async () => (await fetch(`http://${PUBLIC_ADDRESS}:8099`)).json();

/** The world's certificate, and the CA that a node must be told to trust. It doesn't cover forged.test. */
async function makeCertificates() {
  const dir = mkdtempSync(`${LOCAL_SCRATCH}/kilnbox-world-`);
  const authority = await newAuthority("Mock world");
  const { cert, key } = await issue(
    authority,
    ["a.test", "other.test", "api.test", "*.wild.test", ...Object.keys(MODELS)],
    1,
  );
  for (const [name, text] of Object.entries({ ca: authority.cert, cert, key }))
    writeFileSync(`${dir}/${name}.pem`, text);
  return dir;
}

/** Gives the cluster's host, or with `local` this machine, a default route that ends in a namespace of mocks. */
export async function startWorld({ local = !NESTED } = {}) {
  const shell = (script) => onHost(script, { local });
  const links = await shell("ip -brief link show up; ip route show default");
  if (/^default/m.test(links))
    throw new Error("This host has a route out. Run the tests with `npm test`, which takes it away.");
  const addresses = [...PRIVATE_ADDRESSES, ALLOWED_PRIVATE].map((address) => `ip address add ${address}/32 dev lo`);
  const tlsDir = local ? await makeCertificates() : "";
  const inside = [
    `ip address add ${SECOND_ADDRESS}/24 dev uplink`,
    `ip address add ${IPV6_ADDRESS}/64 dev uplink nodad`,
    "ip link set lo up",
    ...addresses,
    `exec node ${quote(`${local ? TOP : CHECKOUT}/tests/support/mock-world.mjs`)} ${PUBLIC_ADDRESS} ${NAMESERVER} ${SECOND_ADDRESS} ${HOST_ADDRESS} ${tlsDir}`,
  ];
  const pid = await shell(`set -e
    cd /
    unshare --net bash -ec ${quote(["until ip link set uplink up 2>/dev/null; do sleep 0.1; done", `ip address add ${PUBLIC_ADDRESS}/24 dev uplink`, ...inside].join("\n"))} </dev/null &>/dev/null &
    until [[ $(readlink /proc/$!/ns/net) != "$(readlink /proc/self/ns/net)" ]]; do sleep 0.05; done
    ip link add world type veth peer name uplink netns $!
    ip address add ${HOST_ADDRESS}/24 dev world
    ip address add 2001:db8::1/64 dev world nodad
    ip link set world up
    ip route add default via ${PUBLIC_ADDRESS}
    timeout 60 bash -c 'until (: </dev/tcp/${PUBLIC_ADDRESS}/80) 2>/dev/null; do sleep 0.1; done'
    echo $!`);
  const stop = async () => {
    await shell(`kill ${Number(pid)}`);
    if (tlsDir) rmSync(tlsDir, { recursive: true });
  };
  return { pid, caFile: tlsDir && `${tlsDir}/ca.pem`, stop };
}
