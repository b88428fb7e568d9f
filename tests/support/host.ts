import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const TOP = fileURLToPath(new URL("../..", import.meta.url));

/** The `gvisor` and `kvm-vmm` projects run the cluster suites again, on a cluster that prefers another runtime. */
export const RUNTIME_UNDER_TEST = process.env.KILNBOX_TEST_RUNTIME;

/** Whether the cluster under test is on an emulated host with real KVM, and not on this one. */
export const NESTED = Boolean(process.env.KILNBOX_TEST_KVM_HOST);

/** The operator's VMMs that the tests were given, by runtime, each with its path on this machine. */
export const VMM_PROGRAMS = Object.fromEntries(
  [
    ["firecracker", process.env.KILNBOX_TEST_FIRECRACKER],
    ["cloud-hypervisor", process.env.KILNBOX_TEST_CLOUD_HYPERVISOR],
  ].filter(([, path]) => path),
);
export const nestedPathOf = (name) => `/srv/vmms/${name}`;

/** Under another runtime than the default, QEMU is there too: for what only a microVM can do, and to exchange disks with. */
export const RUNTIMES_OFFERED = RUNTIME_UNDER_TEST && [
  ...new Set([RUNTIME_UNDER_TEST, ...Object.keys(VMM_PROGRAMS), "qemu"]),
];
export const SCRIPT_PORT = 7000;

export const CHECKOUT = NESTED ? "/srv/kilnbox" : TOP;
export const CACHE = NESTED ? "/srv/cache" : process.env.KILNBOX_TEST_ASSETS?.split("\n")[0];
export const LOCAL_SCRATCH = "/var/tmp";
export const SCRATCH = NESTED ? "/srv" : LOCAL_SCRATCH;
/** In memory where the system offers that, so that SQLite's many commits wait for no disk. */
export const FAST_SCRATCH = process.platform === "linux" ? "/dev/shm" : tmpdir();
export const KILNBOX = `${NESTED ? `KILNBOX_CACHE_DIR=${CACHE} ` : ""}${quote(join(CHECKOUT, "kilnbox"))}`;

export function quote(word) {
  return `'${String(word).replaceAll("'", "'\\''")}'`;
}

/** Runs a program on this machine. */
export async function run(argv, { input, ...options } = {}) {
  const child = spawn(argv[0], argv.slice(1), options);
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { code, stdout, stderr };
}

/** Runs a script as root on the cluster's host, or with `local` on this machine. */
export async function tryOnHost(script, { local = !NESTED } = {}) {
  if (local) {
    const { code, stdout } = await run(["bash", "-c", `exec 2>&1\n${script}`]);
    return { code, output: stdout.trim() };
  }
  const socket = connect(SCRIPT_PORT, "127.0.0.1");
  socket.write(`${Buffer.from(script).toString("base64")}\n`);
  const [code, ...lines] = (await text(socket)).split("\n");
  return { code: Number.parseInt(code, 10), output: lines.join("\n").trim() };
}

export async function onHost(script, where) {
  const { code, output } = await tryOnHost(script, where);
  if (code !== 0) throw new Error(`Exit code ${code} from: ${script}\n${output}`);
  return output;
}

/** A program of the toolchain, as a shell command on the cluster's host. */
export function tool(path) {
  const [cache, runtime] = process.env.KILNBOX_TEST_ASSETS.split("\n");
  const usr = join(runtime.replace(cache, CACHE), "usr");
  const libraries = `${usr}/lib/x86_64-linux-gnu`;
  return [`${libraries}/ld-linux-x86-64.so.2`, "--library-path", libraries, `${usr}/${path}`].map(quote).join(" ");
}
