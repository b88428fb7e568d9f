import { fileURLToPath } from "node:url";

// This code always runs from the bundle, whose files are all directly in dist/.
const inPackage = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const SETUP_SCRIPT = inPackage("infra/setup/provide");

/** The command line that runs this CLI again. */
export const SELF = [process.execPath, inPackage("dist/main.js")];
