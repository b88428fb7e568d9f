/** Whatever the content is, the browser only saves it. */
export async function download(name: string, content: ReadableStream<Uint8Array> | Uint8Array): Promise<void> {
  const body = content instanceof ReadableStream ? content : new Uint8Array(content);
  const blob = await new Response(body, { headers: { "content-type": "application/octet-stream" } }).blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
