import { Cluster, PORTS } from "./cluster.ts";
import { NESTED } from "./host.ts";
import { bootNestedHost } from "./nested-host.ts";
import { QUICK_TIER } from "./tiers.ts";
import { ALLOWED_PRIVATE, NAMESERVER, startWorld } from "./world.ts";

export async function setup({ provide }) {
  const undo = [];
  const teardown = async () => {
    for (const step of undo.reverse()) {
      await step().catch((error) => {
        console.error(error);
        process.exitCode = 1;
      });
    }
  };
  try {
    if (NESTED) {
      // The emulated host would spend over half an hour on this, and a move would wait for it.
      const { storeBaseImage } = await import("./stored-base-image.ts");
      undo.push(await bootNestedHost(PORTS, { prepareCache: storeBaseImage }));
    }
    const world = await startWorld();
    undo.push(world.stop);
    provide("worldPid", world.pid);
    provide("worldCaFile", world.caFile);
    const pools = "--pool shared=1,dedicated=1,hardened=1";
    const cluster = await Cluster.start(
      `${pools} --nameserver ${NAMESERVER} --allow-private ${ALLOWED_PRIVATE} --region test --label rack=a --tcp-ports 21000-21015 --e2b-isolation ${QUICK_TIER}`,
      { port: PORTS[0], env: world.caFile && `NODE_EXTRA_CA_CERTS=${world.caFile}` },
    );
    undo.push(() => cluster.purge());
    provide("cluster", { ...cluster });
    return teardown;
  } catch (error) {
    await teardown();
    throw error;
  }
}
