export { Directory } from "./directory.ts";
export type { NodeEntry } from "./nodes.ts";
export type { QuotaReservation } from "./quotas.ts";
export type { Placement, Quotas, Reservation, ReserveRequest, Source } from "./reservation.ts";
export type { EndOptions, Entry } from "./sandboxes.ts";
export type { SnapshotEntry } from "./snapshots.ts";
