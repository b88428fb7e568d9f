import type { Host } from "../host/host.ts";
import type { Plot } from "../plots.ts";
import { ContainerControls } from "./container/container-controls.ts";
import type { Controls, Hardware } from "./driver.ts";
import { QemuControls } from "./microvm/qemu-controls.ts";

export function controlsFor(host: Host, plot: Plot, hardware: Hardware): Controls {
  return hardware.shape.isolation === "shared"
    ? new ContainerControls(host, plot)
    : new QemuControls(host, plot, hardware);
}
