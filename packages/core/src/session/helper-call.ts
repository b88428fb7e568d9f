import type { Duplex } from "node:stream";
import { type ErrorCode, hasCode, ServiceError } from "@kilnbox/errors";
import { z } from "zod";
import { checkJsonLimits } from "../json-limits.ts";
import type { Session } from "./session.ts";

const NEWLINE = 10;
const Refusal = z.object({ error: z.object({ code: z.string(), message: z.string().max(2000) }) });

/** A program of ours that takes calls as lines of JSON. It runs in the sandbox, so nothing that it says is trusted. */
export interface Helper {
  name: string;
  maxAnswerBytes: number;
  /** The errors that it may give. */
  refusals: ErrorCode[];
  failed(what: string): ServiceError;
  dial(session: Session): Promise<Duplex>;
}

/** Leaves what follows the line unread. */
async function readLine(helper: Helper, { services, caller }: Session, socket: Duplex): Promise<Buffer> {
  const [chunks, count] = [[] as Buffer[], services.buffers.counterFor(caller.org.id)];
  let bytes = 0;
  try {
    for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      const end = chunk.indexOf(NEWLINE);
      bytes += chunk.length;
      if (bytes > helper.maxAnswerBytes)
        throw new ServiceError(
          "payload_too_large",
          `${helper.name}'s answer has over ${helper.maxAnswerBytes} bytes. Ask for less at once.`,
        );
      count(bytes);
      if (end < 0) chunks.push(chunk);
      else {
        socket.unshift(chunk.subarray(end + 1));
        return Buffer.concat([...chunks, chunk.subarray(0, end)]);
      }
    }
    throw helper.failed("gave no answer");
  } catch (error) {
    throw hasCode(error, "bad_gateway") ? helper.failed("cut the connection") : error;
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

export async function readAnswer<Answer>(
  helper: Helper,
  session: Session,
  socket: Duplex,
  schema: z.ZodType<Answer>,
): Promise<Answer> {
  const { signal } = session.caller;
  const leave = (): void => void socket.destroy(signal.reason);
  signal.throwIfAborted();
  signal.addEventListener("abort", leave);
  const said = parseJson(
    await readLine(helper, session, socket).finally(() => signal.removeEventListener("abort", leave)),
  );
  const [refusal, answer] = [Refusal.safeParse(said).data?.error, schema.safeParse(said)];
  const code = helper.refusals.find((each) => each === refusal?.code);
  if (refusal && code) throw new ServiceError(code, refusal.message);
  if (refusal || !answer.success) throw helper.failed("gave an answer that makes no sense");
  return answer.data;
}

/** Makes a call, and keeps its connection open for what the call goes on to carry. */
export async function openHelperCall<Request extends { call: string }, Answer>(
  helper: Helper,
  session: Session,
  request: Request,
  schema: z.ZodType<Answer>,
): Promise<{ answer: Answer; socket: Duplex } & Disposable> {
  const socket = await helper.dial(session);
  try {
    session.caller.signal.throwIfAborted();
    // Models give null for what they leave out.
    socket.write(`${JSON.stringify(request, (_, value) => value ?? undefined)}\n`);
    const answer = await readAnswer(helper, session, socket, schema);
    return { answer, socket, [Symbol.dispose]: () => void socket.destroy() };
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export async function callHelper<Request extends { call: string }, Answer>(
  helper: Helper,
  session: Session,
  request: Request,
  schema: z.ZodType<Answer>,
): Promise<Answer> {
  using call = await openHelperCall(helper, session, request, schema);
  return call.answer;
}
