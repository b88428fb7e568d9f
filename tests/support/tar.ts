import { Header } from "tar";

/** An archive with exactly these entries, however ill-advised. Each file holds "new". */
export function tarOf(entries) {
  const blocks = entries.flatMap(({ type = "File", ...fields }) => {
    const header = new Header({ type, mode: 0o644, size: type === "File" ? 3 : 0, mtime: new Date(0), ...fields });
    header.encode();
    return type === "File" ? [header.block, Buffer.from("new".padEnd(512, "\0"))] : [header.block];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}
