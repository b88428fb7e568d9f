// A server in a sandbox, behind a signed URL that a browser can open.
import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { Sandbox } from "@kilnbox/sdk";

await using box = await Sandbox.create({ isolation: "shared" });
await box.files.write("site/index.html", "<h1>First draft</h1>");
await box.commands.start("python3 -m http.server 8000 --directory site");
await box.ports.waitFor(8000);
const { url } = await box.previewUrl(8000);

// Browsers know that a name under .localhost is this machine, and Node has to be told.
const { host, hostname } = new URL(url);
const page = async (): Promise<string> =>
  text(
    (
      await once(
        get(url, { hostname: hostname.endsWith(".localhost") ? "127.0.0.1" : hostname, headers: { host } }),
        "response",
      )
    )[0],
  );

console.log(await page()); // => <h1>First draft</h1>
await box.files.write("site/index.html", "<h1>Second draft</h1>");
console.log(await page()); // => <h1>Second draft</h1>
