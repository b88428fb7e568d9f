import { join } from "node:path";

export interface AssetDirs {
  cacheDir: string;
  toolchainDir: string;
  kernelDir: string;
  programsDir: string;
  baseImageDir: string;
}

const TOOLS = {
  conntrack: "sbin",
  ip: "bin",
  "mkfs.ext4": "sbin",
  "nats-server": "sbin",
  nft: "sbin",
  "qemu-img": "bin",
  "qemu-system-x86_64": "bin",
  "redis-server": "bin",
  tar: "bin",
  zstd: "bin",
} as const;

/** What set-up has left in the cache. Each folder is named by the digest of its content. */
export class Assets {
  readonly dirs: AssetDirs;

  constructor(dirs: AssetDirs) {
    this.dirs = dirs;
  }

  get jail(): string {
    return join(this.dirs.programsDir, "kilnbox-jail");
  }

  get guestAgent(): string {
    return join(this.dirs.programsDir, "kilnbox-guest");
  }

  get initramfs(): string {
    return join(this.dirs.programsDir, "initramfs");
  }

  get kernel(): string {
    return join(this.dirs.kernelDir, "vmlinuz");
  }

  /** The same kernel as an ELF file. */
  get unpackedKernel(): string {
    return join(this.dirs.kernelDir, "vmlinux");
  }

  get baseImage(): string {
    return join(this.dirs.baseImageDir, "rootfs.ext4");
  }

  /** The command line that runs a program of the toolchain on the host, with the root's own loader and libraries. */
  tool(name: keyof typeof TOOLS, ...args: string[]): string[] {
    const usr = join(this.dirs.toolchainDir, "usr");
    const libraries = join(usr, "lib/x86_64-linux-gnu");
    return [
      join(libraries, "ld-linux-x86-64.so.2"),
      "--library-path",
      libraries,
      join(usr, TOOLS[name], name),
      ...args,
    ];
  }
}
