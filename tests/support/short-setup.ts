import { HUB } from "../../loadtest/src/testbed/network.ts";
import { openTestbed } from "../fleet/backends.ts";
import { PORTS } from "./cluster.ts";
import { nestedPathOf, onHost, SCRATCH, VMM_PROGRAMS } from "./host.ts";
import { bootNestedHost } from "./nested-host.ts";
import { startNodeUnit } from "./units.ts";

export const setup = ({ provide }) => startNestedNode(provide);

/**
 * Only the node is on the nested host, where each of the other services would take a minute to start. `prepare` runs before the
 * node starts, and gives more `variables` for it and how to `stop` what it started.
 */
export async function startNestedNode(provide, prepare) {
  const [bed, [gatewayPort, nodePort]] = [await openTestbed(), PORTS];
  let stopHost;
  let prepared;
  const teardown = () => Promise.all([bed[Symbol.asyncDispose](), stopHost?.(), prepared?.stop()]);
  try {
    const booting = bootNestedHost([nodePort], { reachesOut: true });
    await bed.start({ gateways: 0, controllerFlags: [] });
    bed.serve("gateway", [`--listen=${HUB}`, `--port=${gatewayPort}`]);
    const url = `http://${HUB}:${gatewayPort}`;
    bed.urls.push(url);
    stopHost = await booting;
    await onHost("ip route add default via 10.0.2.2");
    prepared = await prepare?.();
    // The node stores a paused sandbox in a folder of this name, and the nested host's root disk has no room for that.
    await onHost(`mkdir -p ${bed.dir} ${SCRATCH}/store && ln -s ${SCRATCH}/store ${bed.dir}/store`);
    const vmms = Object.keys(VMM_PROGRAMS);
    // Dialled from here, this address is loopback, where its port is forwarded.
    await startNodeUnit(bed.admin, url, {
      KILNBOX_LISTEN: "0.0.0.0",
      KILNBOX_PORT: nodePort,
      KILNBOX_POOL: vmms.length > 0 ? "dedicated=0" : "dedicated=1",
      ...Object.fromEntries(
        vmms.map((name) => [`KILNBOX_${name.toUpperCase().replace("-", "_")}`, nestedPathOf(name)]),
      ),
      ...prepared?.variables,
    });
    const isReady = async () => (await bed.admin.nodes())[0].pools.every(({ ready, target }) => ready >= target);
    await bed.until("the nested node", isReady, 900_000);
    provide("cluster", { url, ...bed.keys, nodeIds: (await bed.admin.nodes()).map(({ id }) => id) });
    return teardown;
  } catch (error) {
    await teardown();
    throw error;
  }
}
