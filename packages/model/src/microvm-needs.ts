import type { ImageConfig } from "./image.ts";
import { MICROVM_RUNTIMES } from "./tiers.ts";

/** What takes a Linux kernel of the sandbox's own, with block devices and modules, as only a microVM has. */
export type MicrovmNeed = "A volume" | "An image with an init" | "An image with Docker" | "A build from a Dockerfile";

export function microvmNeed({
  volumes = [],
  image,
}: {
  volumes?: unknown[];
  image?: Pick<ImageConfig, "init" | "engines" | "plain">;
}): MicrovmNeed | undefined {
  if (volumes.length > 0) return "A volume";
  if (image?.engines && image.plain?.length) return "An image with Docker";
  return image?.init ? "An image with an init" : undefined;
}

/** The message that refuses it. */
export const needsMicrovm = (need: MicrovmNeed): string =>
  `${need} needs a microVM, which gvisor doesn't give. Ask for no runtime, or for one of ${MICROVM_RUNTIMES.join(", ")}. If no node offers a microVM, the operator can start one with --runtime gvisor,${MICROVM_RUNTIMES[0]}.`;
