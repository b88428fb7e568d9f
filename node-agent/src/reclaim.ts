import { ImageMounts } from "./drivers/container/image-mounts.ts";
import type { Assets } from "./host/assets.ts";
import { removeCgroupRoot } from "./host/cgroup-root.ts";
import { Launcher } from "./host/launcher.ts";
import { Journal } from "./journal.ts";
import { Slots } from "./network/addresses.ts";
import { Network } from "./network/network.ts";
import { Plots } from "./plots.ts";

/** Ends a stopped node's sandboxes, and removes all that it has on the host but its data folder. Says how many it ended. */
export async function reclaimNode(dataDir: string, assets: Assets, { onlyIfIdle = false } = {}): Promise<number> {
  await using journal = await Journal.open(dataDir);
  const launcher = new Launcher(assets.jail);
  const network = new Network({ assets, launcher }, journal.nodeId);
  const block = await network.ownBlock();
  const plots = new Plots(journal, network, new Slots(block ?? 0));
  try {
    const recorded = await journal.plots();
    const sandboxes = recorded.filter(({ claim }) => claim).length;
    if (onlyIfIdle && sandboxes > 0) return 0;
    await Promise.all(
      recorded.map(({ id, plot }) =>
        plot && plot.slot.block === block ? plots.adopt(id, plot).release() : plots.sweep(id),
      ),
    );
    await removeCgroupRoot(journal.cgroupRoot, launcher);
    await network.close();
    await new ImageMounts(journal.dir, launcher).unmountAll();
    return sandboxes;
  } finally {
    plots.close();
    launcher.close();
  }
}
