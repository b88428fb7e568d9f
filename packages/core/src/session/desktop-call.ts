import type { Duplex } from "node:stream";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { type DesktopSocket, LIMITS } from "@kilnbox/model";
import { z } from "zod";
import { checkJsonLimits } from "../json-limits.ts";
import { dial } from "./dial.ts";
import type { Session } from "./session.ts";

// The helper in node-agent/desktop/helper is the other end. It runs in the sandbox, so nothing that it says is trusted.

const NEWLINE = 10;

const Refusal = z.object({
  error: z.object({
    code: z.enum([
      "invalid_request",
      "unsupported",
      "not_found",
      "interrupted",
      "idempotency_mismatch",
      "payload_too_large",
      "quota_exceeded",
      "recording_in_progress",
      "desktop_failed",
    ]),
    message: z.string().max(1000),
  }),
});

export const noDesktop = (): ServiceError =>
  new ServiceError("unsupported", 'This sandbox\'s image has no desktop. Use the image "desktop" or "browser".');

const failed = (what: string): ServiceError =>
  new ServiceError(
    "desktop_failed",
    `The desktop ${what}. Try again, or read /run/kilnbox-desktop/log in the sandbox.`,
  );

export function dialDesktop(session: Session, socket: DesktopSocket, passive = false): Promise<Duplex> {
  return dial(session, { socket, passive }).catch((error: unknown) => {
    throw hasCode(error, "ENOENT") ? noDesktop() : hasCode(error, "port_closed") ? failed("isn't running") : error;
  });
}

/** Leaves what follows the line unread. */
async function readLine({ services, caller }: Session, socket: Duplex): Promise<Buffer> {
  const [chunks, count] = [[] as Buffer[], services.buffers.counterFor(caller.org.id)];
  let bytes = 0;
  try {
    for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      const end = chunk.indexOf(NEWLINE);
      bytes += chunk.length;
      if (bytes > LIMITS.maxDesktopAnswerBytes)
        throw new ServiceError(
          "payload_too_large",
          `The desktop's answer has over ${LIMITS.maxDesktopAnswerBytes} bytes. Ask for fewer screenshots at once.`,
        );
      count(bytes);
      if (end < 0) chunks.push(chunk);
      else {
        socket.unshift(chunk.subarray(end + 1));
        return Buffer.concat([...chunks, chunk.subarray(0, end)]);
      }
    }
    throw failed("gave no answer");
  } finally {
    count(0);
  }
}

function parseJson(line: Buffer): unknown {
  try {
    checkJsonLimits(line);
    return JSON.parse(line.toString());
  } catch {
    return undefined;
  }
}

/** Makes a call, and keeps its connection open for what the call goes on to carry. */
export async function openDesktopCall<Answer>(
  session: Session,
  request: { call: string },
  schema: z.ZodType<Answer>,
): Promise<{ answer: Answer; socket: Duplex }> {
  const [socket, { signal }] = [await dialDesktop(session, "control"), session.caller];
  const leave = (): void => void socket.destroy(signal.reason);
  signal.addEventListener("abort", leave);
  try {
    signal.throwIfAborted();
    // Models give null for what they leave out.
    socket.write(`${JSON.stringify(request, (_, value) => value ?? undefined)}\n`);
    const said = parseJson(await readLine(session, socket));
    const [refusal, answer] = [Refusal.safeParse(said), schema.safeParse(said)];
    if (refusal.success) throw new ServiceError(refusal.data.error.code, refusal.data.error.message);
    if (!answer.success) throw failed("gave an answer that makes no sense");
    return { answer: answer.data, socket };
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    signal.removeEventListener("abort", leave);
  }
}

export async function callDesktop<Request extends { call: string }, Answer>(
  session: Session,
  request: Request,
  schema: z.ZodType<Answer>,
): Promise<Answer> {
  const { answer, socket } = await openDesktopCall(session, request, schema);
  socket.destroy();
  return answer;
}
