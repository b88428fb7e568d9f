/** Where the VMM finds its files, inside the jail. */
export const JAILED = {
  image: "/vm/image",
  kernel: "/vm/kernel",
  initramfs: "/vm/initramfs",
  memory: "/vm/memory",
  devices: "/vm/devices",
  base: "/vm/base.qcow2",
  /** A folder of the slot's, in which files can be added while the VMM runs. */
  own: "/vm/own",
} as const;
