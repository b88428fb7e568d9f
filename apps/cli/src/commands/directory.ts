import type { Command } from "commander";
import { print } from "../terminal.ts";
import { redisOption } from "./service.ts";

export function addDirectoryCommands(program: Command): void {
  program
    .command("directory")
    .description("manage what a fleet keeps in Redis")
    .command("spread")
    .description("move organizations to the Redis primaries that have been added; stop the services first")
    .addOption(redisOption())
    .action(async ({ redisUrl }: { redisUrl: string }) => {
      const { Directory } = await import("@kilnbox/directory");
      const { createLogger } = await import("@kilnbox/telemetry");
      const directory = new Directory(redisUrl, createLogger("directory", "error"));
      const moved = await directory.spread().finally(() => directory.close());
      print(`Moved ${moved} keys. Start the services with this list of primaries.`);
    });
}
