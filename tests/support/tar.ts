import { Header } from "tar";

/** An archive with exactly these entries, however ill-advised. A file holds "new" unless it is given content. */
export function tarOf(entries) {
  const blocks = entries.flatMap(({ type = "File", content = type === "File" ? "new" : "", ...fields }) => {
    const bytes = Buffer.from(content);
    const header = new Header({ type, mode: 0o644, size: bytes.length, mtime: new Date(0), ...fields });
    header.encode();
    return [header.block, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}
