export { Directory } from "./directory.ts";
export type { NodeEntry } from "./nodes.ts";
export type { Demands, Entry, Reservation } from "./sandboxes.ts";
