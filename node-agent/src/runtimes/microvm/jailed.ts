/** Where a VMM and its helper find their files, inside their jails. */
export const JAILED = {
  image: "/vm/image",
  kernel: "/vm/kernel",
  initramfs: "/vm/initramfs",
  memory: "/vm/memory",
  devices: "/vm/devices",
  base: "/vm/base.qcow2",
  console: "/vm/console",
  /** A folder of the slot's, in which files can be added while the VMM runs. */
  own: "/vm/own",
  /** The operator's VMM. */
  program: "/vm/program",
  /** A folder of the slot's, in which that VMM makes its sockets and writes the state of its devices. */
  run: "/vm/run",
} as const;
