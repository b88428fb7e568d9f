import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { TOP } from "./host.ts";

export async function startApp(box, port, address = "127.0.0.1") {
  await box.files.write("app.mjs", readFileSync(join(TOP, "tests/support/preview-app.mjs")));
  await box.commands.start(["node", "app.mjs", String(port), address]);
  await box.ports.waitFor(port, { timeoutMs: 120_000 });
}

/** Every preview's name is loopback. */
export const lookup = (_name, _options, found) => found(null, [{ address: "127.0.0.1", family: 4 }]);

export const send = (url, { path, ...options } = {}) => request(url, { lookup, ...options, ...(path && { path }) });

export async function visit(url, options) {
  const [response] = await once(send(url, options).end(options?.body), "response");
  const body = await text(response);
  return {
    status: response.statusCode,
    headers: response.headers,
    body,
    json: body.startsWith("{") || body.startsWith("[") ? JSON.parse(body) : undefined,
  };
}
