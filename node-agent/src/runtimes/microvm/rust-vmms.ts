import { CLOUD_HYPERVISOR } from "./cloud-hypervisor/cloud-hypervisor.ts";
import { FIRECRACKER } from "./firecracker/firecracker.ts";

/** The VMMs whose programs the operator supplies. */
export const RUST_VMMS = [FIRECRACKER, CLOUD_HYPERVISOR];
