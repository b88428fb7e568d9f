import { readFileSync } from "node:fs";
import { Marked } from "marked";
import { gfmHeadingId } from "marked-gfm-heading-id";

const STYLE = `
  :root { color-scheme: light dark; font: 15px/1.55 system-ui, sans-serif }
  body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
  h2 { margin-top: 3rem; border-bottom: 1px solid #8885 }
  h3 { margin: 2.2rem 0 0 }
  p, ul { margin: .5rem 0 }
  a, h3 code { color: light-dark(#b43c0b, #fb923c) }
  code { font: .92em ui-monospace, monospace }`;

/** The HTTP API's reference, as the page that a gateway serves at /docs. */
export function apiPage() {
  const body = new Marked(gfmHeadingId()).parse(readFileSync("docs/reference/http.md", "utf8"));
  const head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Kilnbox API</title>';
  return `<!doctype html><html lang="en">${head}<style>${STYLE}</style><main>${body}</main></html>`;
}
