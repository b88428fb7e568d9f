import { getServers } from "node:dns";
import { isIP } from "node:net";
import { VERSION } from "@kilnbox/model/limits";
import type { Logger } from "@kilnbox/telemetry";
import type { Command, Option } from "commander";
import { portNumber, setting, wholeNumber } from "../flags.ts";
import type { NodeFlags } from "../node-flags.ts";
import { tuneV8 } from "../v8-flags.ts";

export interface ServiceFlags {
  logLevel: string;
  metricsListen: string;
  metricsPort?: number;
}

export interface Running {
  close(): Promise<void>;
  /** It must end at once, and be started again. */
  dismissed?: Promise<void>;
}

export const required = (flags: string, description: string): Option =>
  setting(flags, description).makeOptionMandatory();

export const redisOption = (): Option =>
  required(
    "--redis-url <url>",
    "redis://:PASSWORD@HOST:PORT, or redis+sentinel://:PASSWORD@HOST:PORT,HOST:PORT/MASTER; rediss for TLS; spaces between several primaries",
  );

export const portOption = (port: number): Option =>
  setting("--port <n>", "the port to listen on").argParser(wholeNumber(0, 65_535)).default(port);

export const outbound = (
  flags: Pick<NodeFlags, "allowPrivate" | "nameserver">,
): { allowPrivate: string[]; nameservers: string[] } => ({
  allowPrivate: flags.allowPrivate ?? [],
  nameservers: flags.nameserver ?? getServers().filter((server) => isIP(server)),
});

/** Makes a command run a service, until it is signalled. */
export function runsService<Own>(
  command: Command,
  name: string,
  options: Option[],
  start: (flags: Own, log: Logger, args: string[]) => Promise<Running>,
): void {
  const common = [
    setting("--log-level <level>", "the least level to log")
      .choices(["debug", "info", "warn", "error"])
      .default("info"),
    setting("--metrics-port <n>", "serve Prometheus metrics here, at /metrics").argParser(portNumber),
    setting("--metrics-listen <address>", "and on this address").default("127.0.0.1"),
  ];
  for (const option of [...options, ...common]) command.addOption(option);
  command.action(async () => {
    tuneV8(name);
    const flags = command.opts<ServiceFlags & Own>();
    const { createLogger, serveMetrics, startExporting } = await import("@kilnbox/telemetry");
    const log = createLogger(name, flags.logLevel);
    const stopExporting = await startExporting(name, VERSION, log);
    const metrics = flags.metricsPort ? await serveMetrics(flags.metricsListen, flags.metricsPort) : undefined;
    const running = await start(flags, log, command.args);
    await new Promise((stop, fail) => {
      process.once("SIGTERM", stop).once("SIGINT", stop);
      void running.dismissed?.then(() =>
        fail(new Error("This node was declared dead. Start it again, and it removes what it had and rejoins empty.")),
      );
    });
    metrics?.close();
    await running.close();
    await stopExporting();
  });
}
