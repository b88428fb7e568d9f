import { once } from "node:events";

import { text } from "node:stream/consumers";
import type { Scenario } from "./run.ts";
import { check, several } from "./steps.ts";

const PORT = 3000;
const APP = `require("http").createServer((asked, answer) => answer.end(process.env.KILNBOX_SANDBOX_ID + asked.url)).listen(${PORT})`;

export const previewTraffic: Scenario = {
  summary: "requests to servers in sandboxes, by their preview URLs",
  size: "sandboxes",
  defaults: { rate: 200, durationMs: 30_000, size: 4 },
  measures: ["request"],
  async prepare(run) {
    const { durationMs } = run.options.plan;
    const sites = await several(run, async () => {
      const box = await run.create();
      await box.commands.start(["node", "-e", APP]);
      await box.ports.waitFor(PORT);
      const { url, token } = await box.previewUrl(PORT, { ttlMs: Math.ceil(durationMs) + 3_600_000 });
      const { protocol, host, hostname, port } = new URL(url);
      // Not every resolver knows that such names are this machine.
      const where = { hostname: hostname.endsWith(".localhost") ? "localhost" : hostname, port, servername: hostname };
      return {
        id: box.id,
        client: await (protocol === "https:" ? import("node:https") : import("node:http")),
        where,
        headers: { host, "x-kilnbox-token": token },
      };
    });
    const arrive = async (dueMs: number, number: number): Promise<void> => {
      const site = sites[number % sites.length];
      if (!site) return;
      const { id, client, where, headers } = site;
      const request = async ({ signal }: { signal: AbortSignal }): Promise<void> => {
        const [response] = await once(client.get({ ...where, headers, path: `/${number}`, signal }), "response");
        check("A preview", `${response.statusCode} ${await text(response)}`, `200 ${id}/${number}`);
      };
      await run.time("request", request, dueMs);
    };
    return { arrive };
  },
};
