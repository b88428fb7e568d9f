import { ServiceError } from "@kilnbox/errors";
import type { Ended } from "./state.ts";

export const moved = (id: string): ServiceError =>
  new ServiceError("unavailable", `Sandbox ${id} is moving to another node. Retry shortly.`);

export const endedError = (id: string, { status, departed }: Ended): ServiceError =>
  departed ? moved(id) : new ServiceError("not_running", `Sandbox ${id} is ${status.state}. ${status.reason}`);

export const interrupted = (id: string, how: "paused" | "reverted" | "restarted"): ServiceError =>
  new ServiceError(
    "interrupted",
    `Sandbox ${id} was ${how} during this call, which may or may not have taken effect. Make it again.`,
  );

export const restarting = (): ServiceError =>
  new ServiceError("unavailable", "The sandbox's node is restarting. Retry shortly.");

export const keepsNoData = (): ServiceError =>
  new ServiceError("retention_refused", "An ephemeral sandbox's content can't leave its node, or outlast the sandbox.");
