import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Assets, type JailSpec, Launcher, mounts } from "@kilnbox/node-agent/host";

export async function scratch(assets: Assets): Promise<AsyncDisposable & { dir: string; launcher: Launcher }> {
  const dir = await mkdtemp("/var/tmp/kilnbox-baseline-");
  const launcher = new Launcher(assets.jail);
  return {
    dir,
    launcher,
    async [Symbol.asyncDispose]() {
      launcher.close();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

/**
 * `runc run /bin/true` with the configuration that `runc spec` writes. The runtime root's runc needs that root around
 * it, so the loop and its clock are in there too, and the time includes nothing of Kilnbox's.
 */
export async function runcRunMs(assets: Assets, samples: number): Promise<number[]> {
  await using work = await scratch(assets);
  const script = `set -e
    cd /run/bundle
    for name in bin lib lib64; do ln -s usr/$name rootfs/$name; done
    runc spec && sed -i 's/"terminal": true/"terminal": false/; s|"sh"|"/bin/true"|' config.json
    for i in $(seq ${samples}); do
      start=\${EPOCHREALTIME/./}; runc --root /run/runc run kilnbox-baseline-$$-$i </dev/null; echo $((\${EPOCHREALTIME/./} - start)) >>/out/times
    done`;
  await mkdir(join(work.dir, "out"));
  const { exited } = await work.launcher.launch({
    dir: work.dir,
    runtime: assets.dirs.runtimeDir,
    binds: [
      { source: join(work.dir, "out"), target: "/out", writable: true },
      { source: join(assets.dirs.runtimeDir, "usr"), target: "/run/bundle/rootfs/usr" },
      ...cgroupMounts(),
    ],
    devices: ["/dev/null"],
    sockets: [],
    argv: ["/usr/bin/bash", "-c", script],
    env: ["PATH=/usr/sbin:/usr/bin"],
  });
  const { exitCode, output } = await exited;
  if (exitCode !== 0) throw new Error(`The runc baseline failed: ${output}`);
  return (await readFile(join(work.dir, "out/times"), "utf8"))
    .trim()
    .split("\n")
    .map((us) => Number(us) / 1000);
}

function cgroupMounts(): JailSpec["binds"] {
  return mounts()
    .filter(({ kind, point }) => kind.startsWith("cgroup") && point.startsWith("/sys/fs/cgroup"))
    .map(({ point }) => ({ source: point, target: point, writable: true }));
}
