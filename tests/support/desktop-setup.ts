import { readFileSync } from "node:fs";
import { onHost, quote, SCRATCH } from "./host.ts";
import { startNestedNode } from "./short-setup.ts";
import { NAMESERVER, startWorld } from "./world.ts";

/** A node on the nested host, whose way out ends in the mock world on this one. */
export function setup({ provide }) {
  return startNestedNode(provide, async () => {
    const [world, caFile] = [await startWorld({ local: true }), `${SCRATCH}/world-ca.pem`];
    const copy = () => onHost(`printf %s ${quote(readFileSync(world.caFile, "utf8"))} >${caFile}`);
    await copy().catch((error) => world.stop().then(() => Promise.reject(error)));
    return { variables: { KILNBOX_NAMESERVER: NAMESERVER, NODE_EXTRA_CA_CERTS: caFile }, stop: world.stop };
  });
}
