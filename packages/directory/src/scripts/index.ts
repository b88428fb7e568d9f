import { reserve } from "./reserve.ts";
import { confirm, end, read } from "./sandboxes.ts";
import { confirmSnapshot, dropSnapshot, readSnapshots, reserveSnapshot } from "./snapshots.ts";

export const SCRIPTS = { reserve, confirm, end, read, reserveSnapshot, confirmSnapshot, dropSnapshot, readSnapshots };
export type RunScript = (name: keyof typeof SCRIPTS, args: object) => Promise<unknown>;
