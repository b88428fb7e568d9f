import { expect, test } from "vitest";
import { withoutQueries } from "./terminal-queries.ts";

const escaped = (text) => text.replaceAll("^[", "\u001b").replaceAll("^G", "\u0007");
const cleaned = (text) => withoutQueries(Buffer.from(escaped(text))).toString();

test.each([
  "^[[c",
  "^[[>0c",
  "^[[6n",
  "^[[?996n",
  "^[[>q",
  "^[[?2026$p",
  "^[[?u",
  "^[[?4m",
  "^[[?2;1;0S",
  "^[[18t",
  "^[[14;2t",
  "^[]11;?^G",
  "^[]4;1;?^[\\",
  "^[]52;c;?^G",
  "^[P$qm^[\\",
  "^[P+q544e^[\\",
])("the query %s is left out", (query) => {
  expect(cleaned(`é${query}${query}漢`)).toBe("é漢");
});

test.each([
  "^[[31m",
  "^[[2C",
  "^[[?1049h",
  "^[[2 q",
  "^[[>4;2m",
  "^[[>1u",
  "^[[u",
  "^[[2S",
  "^[[22;0;0t",
  "^[]0;Ready?^G",
  "^[]11;#000000^G",
  "^[c",
  "[6n",
])("%s, which draws or sets something, stays", (sequence) => {
  expect(cleaned(sequence)).toBe(escaped(sequence));
});

test("bytes that aren't UTF-8 stay", () => {
  const bytes = Buffer.from([0xff, 0x9b, 0x00, 0xc3]);
  expect(withoutQueries(bytes)).toEqual(bytes);
});
