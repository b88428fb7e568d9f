import { LIMITS } from "@kilnbox/model";
import { z } from "zod";
import { Name, Path, text, User } from "./common.ts";

export const Agent = z.object({ name: z.string(), version: z.string().nullable() }).meta({ id: "Agent" });
export type Agent = z.infer<typeof Agent>;

const ToolKind = z.enum(["read", "edit", "delete", "move", "search", "execute", "think", "fetch", "other"]);
export type ToolKind = z.infer<typeof ToolKind>;

const Policy = z.enum(["allow", "ask", "deny"]);

export const AgentSessionRequest = z.strictObject({
  agent: Name,
  cwd: Path.optional(),
  user: User.optional(),
  model: text(256).min(1).optional(),
  permissions: Policy.default("allow").meta({ description: "What to do when the agent asks for permission." }),
  allow: z.array(ToolKind).max(16).default([]).meta({ description: "Kinds of tool that are allowed in any case." }),
  stallTimeoutMs: z
    .int()
    .min(1000)
    .max(LIMITS.maxExecTimeoutMs)
    .default(900_000)
    .meta({ description: "A turn fails if the agent is silent for this long." }),
});
export type AgentSessionRequest = z.infer<typeof AgentSessionRequest>;

export const AgentToolCall = z
  .object({
    id: z.string(),
    title: z.string(),
    kind: ToolKind,
    status: z.enum(["pending", "in_progress", "completed", "failed"]),
    input: z.string().optional().meta({ description: "JSON, in the tool's own shape." }),
    output: z.string().optional(),
  })
  .meta({ id: "AgentToolCall" });
export type AgentToolCall = z.infer<typeof AgentToolCall>;

export const AgentPermission = z.object({ id: z.string(), toolCall: AgentToolCall }).meta({ id: "AgentPermission" });
export type AgentPermission = z.infer<typeof AgentPermission>;

export const AgentFailure = z
  .object({
    kind: z.enum(["crashed", "stalled", "flooded", "unauthenticated", "interrupted", "agent_error"]),
    message: z.string(),
  })
  .meta({ id: "AgentFailure" });
export type AgentFailure = z.infer<typeof AgentFailure>;

export const AgentEvent = z
  .object({
    type: z.enum([
      "prompt",
      "message",
      "thought",
      "plan",
      "tool_call",
      "diff",
      "permission",
      "allowed",
      "denied",
      "notice",
      "turn_end",
      "gap",
    ]),
    offset: z.int().min(0).meta({ description: "Where to carry on from after this event." }),
    at: z.iso.datetime(),
    turn: z.int(),
    text: z.string().optional(),
    toolCall: AgentToolCall.optional(),
    diff: z.object({ path: z.string(), oldText: z.string().nullable(), newText: z.string() }).optional(),
    permissionId: z.string().optional(),
    stopReason: z.enum(["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "failed"]).optional(),
    failure: AgentFailure.optional(),
    truncated: z.boolean().optional().meta({ description: "A text in it was too long, and has been cut." }),
  })
  .meta({ id: "AgentEvent" });
export type AgentEvent = z.infer<typeof AgentEvent>;

export const AgentSession = z
  .object({
    id: z.string(),
    agent: z.string(),
    cwd: z.string(),
    model: z.string().nullable(),
    permissions: Policy,
    state: z.enum(["idle", "working", "waiting"]),
    turns: z.int(),
    offset: z.int().meta({ description: "Where its next event will be." }),
    pendingPermissions: z.array(AgentPermission),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "AgentSession" });
export type AgentSession = z.infer<typeof AgentSession>;

export const PromptRequest = z.strictObject({ text: text(LIMITS.maxPromptBytes).min(1) });

export const AgentTurn = z
  .object({ turn: z.int(), offset: z.int().meta({ description: "Where its first event is." }) })
  .meta({ id: "AgentTurn" });
export type AgentTurn = z.infer<typeof AgentTurn>;

export const PermissionAnswer = z.strictObject({ allow: z.boolean() });
