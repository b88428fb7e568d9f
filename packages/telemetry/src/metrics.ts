import { once } from "node:events";
import { createServer } from "node:http";
import { messageOf } from "@kilnbox/errors";
import { Counter, collectDefaultMetrics, Gauge, Histogram, register } from "prom-client";

// Each process is one service, so they share its one registry. A label's values are few, and never ids or users' text.

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

export function counter<Label extends string>(name: string, help: string, labelNames: Label[] = []): Counter<Label> {
  return new Counter({ name: `kilnbox_${name}_total`, help, labelNames });
}

export function histogram<Label extends string>(
  name: string,
  help: string,
  labelNames: Label[] = [],
): Histogram<Label> {
  return new Histogram({ name: `kilnbox_${name}_seconds`, help, labelNames, buckets: SECONDS });
}

type Values<Label extends string> = number | [Record<Label, string>, number][];

/** Read at each scrape. One that can't be read is left out, and the others are still served. */
export function gauge<Label extends string>(
  name: string,
  help: string,
  read: () => Values<NoInfer<Label>> | Promise<Values<NoInfer<Label>>>,
  labelNames: Label[] = [],
): void {
  new Gauge({
    name: `kilnbox_${name}`,
    help,
    labelNames,
    async collect() {
      const values = await Promise.resolve()
        .then(read)
        .catch(() => undefined);
      this.reset();
      if (values === undefined) this.remove();
      else if (typeof values === "number") this.set(values);
      else for (const [labels, value] of values) this.set(labels, value);
    },
  });
}

export async function serveMetrics(host: string, port: number): Promise<{ close(): void }> {
  // Sampling the event loop any more often would keep an idle service awake.
  collectDefaultMetrics({ eventLoopMonitoringPrecision: 100 });
  const server = createServer((request, response) => {
    if (request.url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end("See /metrics\n");
    register.metrics().then(
      (text) => response.writeHead(200, { "content-type": register.contentType }).end(text),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new Error(`Metrics can't be served there (${messageOf(error)}). Choose another --metrics-port.`);
  });
  return { close: () => void server.close().closeAllConnections() };
}
