import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { quote, run, SCRIPT_PORT, TOP, tryOnHost, VMM_PROGRAMS } from "./host.ts";

/** infra/test.sh looks for these words. */
const EMULATOR_DIED = "The emulated host died by itself";
const BOOT_TIMEOUT_MS = 5 * 60_000;

/** A disk with the built package and the assets that set-up made, so that the host needs no network. */
async function makePayload(work, cache, assets, { wholeCheckout, prepareCache }) {
  await prepareCache?.(join(work, "tree/cache"));
  const script = `set -e
    mkdir -p tree/kilnbox tree/cache tree/vmms
    ${Object.entries(VMM_PROGRAMS)
      .map(([name, path]) => `cp ${quote(path)} tree/vmms/${name}`)
      .join("\n")}
    (cd ${quote(TOP)} && cp -a --parents kilnbox package.json dist infra node-agent/{go.mod,go.sum,guest,jail,desktop} \
      tests/support/*.mjs node_modules/{libsql,@libsql,@neon-rs,detect-libc} ${quote(work)}/tree/kilnbox)
    (cd ${quote(cache)} && cp -al --parents refs/{runtime,kernel,base-image,programs}-* \
      ${assets.map((dir) => quote(dir.slice(cache.length + 1))).join(" ")} ${quote(work)}/tree/cache)
    # The host's own Node is too old, and it has no network to fetch one from.
    (cd ${quote(cache)} && for ref in refs/node-*; do
      cp -aln --parents "$ref" "node/$(basename "$(readlink "$ref")")" ${quote(work)}/tree/cache; done)
    ${wholeCheckout ? `tar -C ${quote(TOP)} --exclude=.git -c . | tar -x -C tree/kilnbox` : ""}
    for image in ${process.env.KILNBOX_TEST_IMAGES ?? ""}; do
      (cd ${quote(cache)} && cp -al --parents refs/$image-* $image ${quote(work)}/tree/cache); done
    mkfs.ext4 -q -E lazy_journal_init=1 -d tree payload.ext4 40G
    rm -r tree`;
  const { code, stderr } = await run(["bash", "-c", script], { cwd: work });
  if (code !== 0) throw new Error(stderr);
}

/**
 * Boots the emulated host, with these ports forwarded from loopback, and returns how to stop it. Only with `reachesOut` can it
 * reach anything: what is in the tests' own network namespace. Unless it `reboots`, a reset ends it, so that a crash is seen.
 * `prepareCache` gets the folder that will be its cache.
 */
export async function bootNestedHost(ports, { reachesOut, reboots, wholeCheckout, prepareCache } = {}) {
  const [cache, ...assets] = process.env.KILNBOX_TEST_ASSETS.split("\n");
  const image = process.env.KILNBOX_TEST_KVM_HOST;
  const work = mkdtempSync(join(cache, "nested-"));
  await makePayload(work, cache, assets, { wholeCheckout, prepareCache });

  const usr = join(assets[0], "usr");
  const libraries = `${usr}/lib/x86_64-linux-gnu`;
  const forwards = [SCRIPT_PORT, ...ports].map((port) => `hostfwd=tcp:127.0.0.1:${port}-:${port}`).join(",");
  const args = [
    [
      "--pdeathsig",
      "KILL",
      `${libraries}/ld-linux-x86-64.so.2`,
      "--library-path",
      libraries,
      `${usr}/bin/qemu-system-x86_64`,
    ],
    [
      "-L",
      `${usr}/share/qemu`,
      "-L",
      `${usr}/share/seabios`,
      "-machine",
      "q35",
      "-accel",
      "tcg,thread=multi",
      "-cpu",
      "max,la57=off",
    ],
    // With two CPUs that both run guests, the emulator dies every so often.
    ["-smp", "1", "-m", "6G", "-nodefaults", "-display", "none", "-serial", `file:${work}/console`],
    reboots ? [] : ["-no-reboot"],
    ["-kernel", `${image}/vmlinuz`, "-initrd", `${image}/initrd`],
    ["-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 net.ifnames=0 mitigations=off tsc=reliable"],
    ["-drive", `file=${image}/root.ext4,format=raw,if=virtio,snapshot=on`],
    ["-drive", `file=${work}/payload.ext4,format=raw,if=virtio,cache=unsafe`],
    [
      "-netdev",
      `user,id=net,restrict=${reachesOut ? "off" : "on"},ipv6=off,${forwards}`,
      "-device",
      "virtio-net-pci,netdev=net,romfile=",
    ],
  ];
  // With less than a whole core, its own timers leave it no time for anything else.
  const favoured = 'echo -10 2>/dev/null >/proc/self/autogroup; exec nice --adjustment=-10 setpriv "$@"';
  const qemu = spawn("sh", ["-c", favoured, "sh", ...args.flat()], {
    detached: true,
    stdio: "inherit",
    env: { ...process.env, QEMU_MODULE_DIR: `${libraries}/qemu` },
  });
  const exited = once(qemu, "exit");
  const stop = async () => {
    // Judged by how it ended, since one that is dying closes its ports well before it can be reaped.
    qemu.kill("SIGKILL");
    const [code, signal] = await exited;
    if (signal !== "SIGKILL")
      console.error(`${EMULATOR_DIED}: ${code ?? signal}\n${readFileSync(`${work}/console`, "utf8").slice(-6000)}`);
    rmSync(work, { recursive: true });
  };

  for (
    const deadline = Date.now() + BOOT_TIMEOUT_MS;
    Date.now() < deadline && qemu.exitCode === null;
    await sleep(500)
  ) {
    const answer = tryOnHost("test -c /dev/kvm -a -d /srv/kilnbox").catch(() => undefined);
    if ((await Promise.race([answer, sleep(3000)]))?.code === 0) return stop;
  }
  const printed = readFileSync(`${work}/console`, "utf8").slice(-3000);
  await stop();
  throw new Error(`The nested host didn't boot:\n${printed}`);
}
