import { fileURLToPath } from "node:url";

/** As under `npm run dev`. Otherwise this code is in the bundle, whose files are all directly in dist/. */
const FROM_SOURCE = import.meta.url.endsWith(".ts");
const TOP = new URL(FROM_SOURCE ? "../../.." : "..", import.meta.url);
const inPackage = (path: string): string => fileURLToPath(new URL(path, TOP));

export const SETUP_SCRIPT = inPackage("infra/setup/provide");
export const CONSOLE_DIR = inPackage("dist/console");

/** The command line that runs this CLI again. */
export const SELF = FROM_SOURCE
  ? [process.execPath, `--import=${new URL("infra/tsx/register.mjs", TOP)}`, inPackage("apps/cli/src/main.ts")]
  : [process.execPath, inPackage("dist/main.js")];

/** The same, for the services that requests pass through, as the `kilnbox` script starts them. */
export const SELF_IN_HUGE_PAGES = SELF.toSpliced(1, 0, "--use-largepages=silent");

/** The same, for a service that is mostly idle, and that no request waits for. It halves an idle worker's memory. */
export const SELF_IN_LITTLE_MEMORY = SELF.toSpliced(1, 0, "--optimize-for-size");
