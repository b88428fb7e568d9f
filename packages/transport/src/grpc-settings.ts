import type { ChannelOptions } from "nice-grpc";

/** In PEM. A node's certificate is a server's alone, so no node can call another. */
export interface TlsIdentity {
  ca: string;
  cert: string;
  key: string;
}

/** What a node's certificate is for, whatever its address. */
export const nodeHostName = (nodeId: string): string => `${nodeId}.node.kilnbox.internal`;

export const CODE_TRAILER = "kilnbox-code";

export const CHANNEL_OPTIONS: ChannelOptions = {
  "grpc.max_receive_message_length": 32 * 1024 * 1024,
  "grpc.enable_channelz": 0,
  // Retries would buffer every upload, and nodes are never reached through the host's HTTP proxy.
  "grpc.enable_retries": 0,
  "grpc.enable_http_proxy": 0,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  // A call may wait on a command for hours, so only pings can tell that its peer has gone.
  "grpc.keepalive_time_ms": 5000,
  "grpc.keepalive_timeout_ms": 25_000,
};
