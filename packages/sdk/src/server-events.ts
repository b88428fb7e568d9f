export interface ServerEvent {
  event: string;
  id: string;
  data: string;
}

/** Reads server-sent events as the gateway writes them. One that the stream's end cuts short is not given. */
export async function* serverEvents(read: () => Promise<Uint8Array | undefined>): AsyncGenerator<ServerEvent> {
  const decoder = new TextDecoder();
  let rest = "";
  for (let chunk = await read(); chunk; chunk = await read()) {
    const blocks = (rest + decoder.decode(chunk, { stream: true })).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const lines = block.split("\n");
      const field = (name: string): string =>
        lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2) ?? "";
      if (field("event")) yield { event: field("event"), id: field("id"), data: field("data") };
    }
  }
}
