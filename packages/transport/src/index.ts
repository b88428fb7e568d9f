export { Bus, type BusOptions } from "./bus.ts";
export { callOptions } from "./grpc/call.ts";
export { rechunk } from "./grpc/chunks.ts";
export { nodeHostName, type TlsIdentity } from "./grpc/identity.ts";
export { type NodeClient, NodeClients } from "./grpc/node-clients.ts";
export { type NodeHandlers, serveNode } from "./grpc/node-server.ts";
export type { Delivery, LedgerBus } from "./ledger-bus.ts";
export { NODE_PUBLISHES, NODE_SUBSCRIBES, subject } from "./subjects.ts";
export { CLOSED, PrivateAddress, Upstream } from "./upstream.ts";
