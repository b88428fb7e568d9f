export type Topic = "heartbeat" | "sandbox" | "secrets" | "usage" | "receipt";

export const subject = (nodeId: string, topic: Topic): string => `kilnbox.v1.node.${nodeId}.${topic}`;

/** A node's id is the subject's, and not something that a message claims. */
export const nodeIn = (name: string): string => name.split(".")[3] ?? "";

export const AUDIT_SUBJECT = "kilnbox.v1.audit";
