// What the CLI and the benchmarks need of the host, without loading a whole agent.
export { Assets } from "./assets.ts";
export { tscKhz } from "./cpu.ts";
export { examineHost, type Finding } from "./examine.ts";
export { tryLock } from "./file-lock.ts";
export { readJson, writeJson } from "./json-file.ts";
export { rememberedKvm } from "./kvm-verdict.ts";
export { type JailSpec, Launcher } from "./launcher.ts";
export { mounts } from "./mounts.ts";
