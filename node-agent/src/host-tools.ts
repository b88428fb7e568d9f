// What the CLI and the benchmarks need of the host, without loading a whole agent.

export { examineHost } from "./doctor/examine.ts";
export { examineVmms } from "./doctor/vmms.ts";
export { GUEST } from "./guest-client/guest-network.ts";
export { Assets } from "./host/assets.ts";
export { tscKhz } from "./host/cpu.ts";
export { tryLock } from "./host/file-lock.ts";
export type { Finding } from "./host/finding.ts";
export { readJson, writeJson } from "./host/json-file.ts";
export { rememberedKvm } from "./host/kvm-verdict.ts";
export { type JailSpec, Launcher } from "./host/launcher.ts";
export { mounts } from "./host/mounts.ts";
export { examineFirewall } from "./network/other-firewalls.ts";
