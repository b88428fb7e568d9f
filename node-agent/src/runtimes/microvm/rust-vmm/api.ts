import { once } from "node:events";
import { request } from "node:http";
import type { Socket } from "node:net";
import { join } from "node:path";
import { hasCode } from "@kilnbox/errors";
import { pollUntil } from "../../../host/retry.ts";
import type { Slot } from "../../../slots/slots.ts";
import { JAILED } from "../jailed.ts";
import { connectToVmm } from "./run-folder.ts";

const API_SOCKET = "api";
export const JAILED_API_SOCKET = join(JAILED.run, API_SOCKET);
const MAX_ANSWER_CHARS = 1024 * 1024;
const [ANSWER_TIMEOUT_MS, START_TIMEOUT_MS] = [120_000, 120_000];

/** A VMM may have been taken over, so its answer is bounded in size and in time. */
export async function callOver(
  socket: Socket,
  method: string,
  path: string,
  body?: object,
  timeoutMs = ANSWER_TIMEOUT_MS,
): Promise<unknown> {
  const options = { method, path, createConnection: () => socket, signal: AbortSignal.timeout(timeoutMs) };
  try {
    const [response] = await once(request(options).end(body && JSON.stringify(body)), "response");
    let text = "";
    for await (const chunk of response.setEncoding("utf8")) {
      text += chunk;
      if (text.length > MAX_ANSWER_CHARS) throw new Error("The VMM said too much");
    }
    if (response.statusCode >= 300) throw new Error(`The VMM refused ${method} ${path}: ${text.slice(0, 2000)}`);
    return text ? JSON.parse(text) : undefined;
  } finally {
    socket.destroy();
  }
}

export async function callVmm(
  slot: Slot,
  method: string,
  path: string,
  body?: object,
  timeoutMs?: number,
): Promise<unknown> {
  return callOver(await connectToVmm(slot, API_SOCKET), method, path, body, timeoutMs);
}

/** Waits for a VMM that has just been launched to listen. */
export async function untilListening(slot: Slot, pid: number): Promise<void> {
  async function listens(): Promise<boolean> {
    await slot.requireProcess(pid);
    try {
      (await connectToVmm(slot, API_SOCKET)).destroy();
      return true;
    } catch (error) {
      if (hasCode(error, "ENOENT", "ECONNREFUSED")) return false;
      throw error;
    }
  }
  if (!(await pollUntil(listens, { signal: AbortSignal.timeout(START_TIMEOUT_MS), maxWaitMs: 20 })))
    throw new Error("The VMM never opened its API");
}
