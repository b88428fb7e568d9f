type Streamed = ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string>;

export type Upload = string | Uint8Array | Blob | Streamed;

/** Such content can be read only once, so its request is never repeated. */
export const isStream = (body: Upload | undefined): body is Streamed =>
  body instanceof ReadableStream || Symbol.asyncIterator in Object(body);

interface Source {
  next(): Promise<{ done?: boolean; value?: Uint8Array | string }>;
  return?(): Promise<unknown>;
}

/** Not every browser can iterate over its own streams. */
function sourceOf(content: Streamed): Source {
  if (!(content instanceof ReadableStream)) return content[Symbol.asyncIterator]();
  const reader = content.getReader();
  return { next: () => reader.read(), return: () => reader.cancel() };
}

/**
 * A body for fetch. `failure` is what the content threw, if it did. `stop` is needed because Node's fetch goes on reading a body after
 * its request has failed: to its end, at full speed, or for ever.
 */
export function streamOf(content: Streamed): { stream: ReadableStream<Uint8Array>; failure?: unknown; stop(): void } {
  const source = sourceOf(content);
  let stop = (): void => {};
  const stream = new ReadableStream<Uint8Array>({
    start(controller) {
      stop = () => {
        controller.error(new Error("The request is over"));
        source.return?.().catch(() => {});
      };
    },
    async pull(controller) {
      const { done, value = "" } = await source.next().catch((error: unknown) => {
        upload.failure = error;
        throw error;
      });
      if (done) controller.close();
      else controller.enqueue(typeof value === "string" ? new TextEncoder().encode(value) : value);
    },
  });
  const upload: ReturnType<typeof streamOf> = { stream, stop };
  return upload;
}
