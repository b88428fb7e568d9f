import { z } from "zod";

/** The first release let organizations use these names, so an organization's own image of that name comes first. */
const SHARED_NAMES = ["desktop", "browser", "agents"];

/** Every node can build these for itself. */
export const BUILT_IN_IMAGES = ["base", "code-interpreter", "docker", "builder", ...SHARED_NAMES];

/** What a load test's simulated nodes offer, so that no other sandbox lands on one. */
export const SIMULATED_IMAGE = "simulated";

/** Nodes know it by this name, which no organization's image may have. */
export const isNodesOwn = (name: string): boolean =>
  (BUILT_IN_IMAGES.includes(name) && !SHARED_NAMES.includes(name)) || name === SIMULATED_IMAGE;

/** An organization's image is known to nodes as NAME@ID. The id is of one build, and never names another. */
export const imageIdIn = (image: string): string | undefined => /@([0-9a-f]{32})$/.exec(image)?.[1];

export const imageNameIn = (image: string): string => image.replace(/@.*/, "");

/** The same for all the names of one image. */
export const imageKey = (image: string): string => image.replace(/^.*@/, "@");

export const StartCommand = z.object({
  cmd: z.string().optional(),
  argv: z.array(z.string()).optional(),
  /** Without it, where any command starts. */
  cwd: z.string().optional(),
  readyCmd: z.string().optional(),
  readyPort: z.int().optional(),
  timeoutMs: z.int(),
});
export type StartCommand = z.infer<typeof StartCommand>;

/** An image's configuration, in SQL and in its image.json. */
export const ImageConfig = z.object({
  format: z.literal(1),
  user: z.string(),
  workdir: z.string().optional(),
  env: z.record(z.string(), z.string()),
  /** A shell line that a template runs before it is saved, so that its clones share what that loads. */
  warmUp: z.string().optional(),
  /** If given, Python's default context is started ahead and runs this, which should leave no name behind. */
  kernel: z.string().optional(),
  start: StartCommand.optional(),
  /** It has the programs in node-agent/desktop, which the node starts before `start`. */
  desktop: z.boolean().optional(),
  /** What its sandboxes get in the E2B compatibility API, where a template has a size. */
  size: z.object({ cpu: z.number().optional(), memoryMb: z.int().optional() }).optional(),
  /** These three are for a microVM, and are explained in guest/boot_options.go. */
  engines: z.boolean().optional(),
  plain: z.array(z.string()).optional(),
  init: z.string().optional(),
});
export type ImageConfig = z.infer<typeof ImageConfig>;

export const DEFAULT_ENV = { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", LANG: "C.UTF-8" };

/** What builds and placement must know of a built-in image, as its recipe has it. */
export function builtInConfig(name: string): ImageConfig {
  const docker = { engines: true, init: "/sbin/init", plain: ["/var/lib/docker", "/var/lib/containerd"] };
  const desktop = { env: { ...DEFAULT_ENV, DISPLAY: ":1", GTK_IM_MODULE: "gtk-im-context-none" }, desktop: true };
  return {
    format: 1,
    user: "root",
    env: DEFAULT_ENV,
    ...(name === "docker" && docker),
    ...(["desktop", "browser"].includes(name) && desktop),
  };
}
