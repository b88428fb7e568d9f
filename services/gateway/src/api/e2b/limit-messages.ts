import { Code, ConnectError } from "@connectrpc/connect";
import { encodeEnvelope, transformSplitEnvelope } from "@connectrpc/connect/protocol";
import type { CountBuffered } from "@kilnbox/core/buffer-limits";
import { checkJsonLimits } from "@kilnbox/core/json-limits";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";

const ENVELOPE_HEADER_BYTES = 5;

/** Passes a Connect stream's messages on once each is whole, and within the limits of any JSON body. */
export async function* limitMessages(body: AsyncIterable<Buffer>, count: CountBuffered): AsyncGenerator<Uint8Array> {
  let heldBytes = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of body) {
      heldBytes += chunk.length;
      count(heldBytes);
      yield chunk;
    }
  }
  try {
    for await (const { flags, data } of transformSplitEnvelope(LIMITS.maxJsonBodyBytes)(counted())) {
      checkJsonLimits(Buffer.from(data.buffer, data.byteOffset, data.length));
      yield encodeEnvelope(flags, data);
      heldBytes -= ENVELOPE_HEADER_BYTES + data.length;
      count(heldBytes);
    }
  } catch (error) {
    // That is the library's code for a body that ends within a message, which is the sender's fault.
    if (!(error instanceof ConnectError && error.code === Code.Internal)) throw error;
    throw new ServiceError("invalid_request", "The body ends within a message. Send each of them whole.");
  }
}
