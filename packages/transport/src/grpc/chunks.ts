/** A message costs about the same whatever its size. Two of this size, and more, fit in a call's window. */
export const CHUNK_BYTES = 256 * 1024;

/** The same bytes, cut to the size that suits a message. A reader gets none until a whole chunk has come, so this is for files alone. */
export async function* rechunk(content: AsyncIterable<Buffer> | Buffer[]): AsyncGenerator<Buffer> {
  let [chunk, filled] = [Buffer.allocUnsafe(CHUNK_BYTES), 0];
  for await (const data of content)
    for (let at = 0; at < data.length; ) {
      const copied = data.copy(chunk, filled, at);
      at += copied;
      filled += copied;
      if (filled < CHUNK_BYTES) continue;
      yield chunk;
      [chunk, filled] = [Buffer.allocUnsafe(CHUNK_BYTES), 0];
    }
  if (filled > 0) yield chunk.subarray(0, filled);
}
