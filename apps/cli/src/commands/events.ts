import type { AuditEntry } from "@kilnbox/sdk";
import type { Command } from "commander";
import { commaSeparated, instant, keyValue, listed, wholeNumber } from "../flags.ts";
import { print, printable, printJson, printTable } from "../terminal.ts";
import { type AccountFlags, accountCommand, accountFor } from "./account.ts";

function addWebhookCommands(program: Command): void {
  const group = program.command("webhook").description("have lifecycle events posted to a URL");
  accountCommand(group, "add", "add a webhook, and print the secret that it is signed with, which can't be shown again")
    .argument("<url>")
    .option("--type <type>", "only these events", commaSeparated(listed))
    .action(async (url: string, flags: AccountFlags & { type?: string[] }) => {
      const created = await (await accountFor(flags)).createWebhook({ url, types: flags.type });
      if (flags.json) printJson(created);
      else print(created.secret);
    });

  accountCommand(group, "ls", "list webhooks, and how their deliveries go").action(async (flags: AccountFlags) => {
    const hooks = await (await accountFor(flags)).webhooks();
    if (flags.json) return printJson(hooks);
    printTable(hooks, {
      ID: (each) => each.id,
      URL: (each) => each.url,
      TYPES: (each) => each.types?.join(",") ?? "all",
      PENDING: (each) => each.pending,
      "LAST ERROR": (each) => each.lastError,
    });
  });

  accountCommand(
    group,
    "test",
    "have an event of the type webhook.test posted, and print its id; `webhook ls` shows how that went",
  )
    .argument("<id>")
    .action(async (id: string, flags: AccountFlags) => {
      const eventId = await (await accountFor(flags)).testWebhook(id);
      if (flags.json) printJson({ eventId });
      else print(eventId);
    });

  accountCommand(group, "resend", "have past events posted again, and print how many")
    .argument("<id>")
    .option("--from <time>", "those since this time, or this long ago", instant(-1))
    .option("--to <time>", "and until this time, or this long ago", instant(-1))
    .option("--event <id>", "those with these ids", commaSeparated(listed))
    .action(
      async (
        id: string,
        { from, to, event: eventIds, ...flags }: AccountFlags & { from?: string; to?: string; event?: string[] },
      ) => {
        const count = await (await accountFor(flags)).resendToWebhook(id, { from, to, eventIds });
        if (flags.json) printJson({ count });
        else print(String(count));
      },
    );

  accountCommand(group, "rm", "delete webhooks")
    .argument("<ids...>")
    .action(async (ids: string[], flags: AccountFlags) => {
      const account = await accountFor(flags);
      for (const id of ids) await account.deleteWebhook(id);
      if (flags.json) printJson(ids);
    });
}

export function addEventCommands(program: Command): void {
  accountCommand(program, "events", "print lifecycle events as they happen, a line each")
    .option("--past", "instead, print those that are kept, and end")
    .option("--sandbox <sandbox>", "only this one's, by its id or name")
    .option("--metadata <key=value>", "only of those with this label", keyValue)
    .action(async (flags: AccountFlags & { past?: boolean; sandbox?: string; metadata?: Record<string, string> }) => {
      const filter = {
        sandboxId: flags.sandbox,
        metadata: flags.metadata,
        ...(flags.past && { after: 0, follow: false }),
      };
      for await (const event of (await accountFor(flags)).events(filter)) {
        const { at, type, sandboxId, snapshotId, reason } = event;
        const line = flags.json
          ? JSON.stringify(event)
          : printable([at, type, sandboxId, snapshotId, reason].filter(Boolean).join("  "));
        if (await new Promise((written) => process.stdout.write(`${line}\n`, written))) return;
      }
    });

  accountCommand(program, "audit", "show who did what, newest first")
    .option("--from <time>", "since this time, or this long ago", instant(-1))
    .option("--to <time>", "until this time, or this long ago", instant(-1))
    .option("--action <name>", "such as createSandbox")
    .option("--actor <id>", "a key's id, or a control URL's")
    .option("--target <id>", "what it was done to")
    .option("-n, --limit <n>", "how many", wholeNumber(1, 1_000_000), 50)
    .action(
      async (
        flags: AccountFlags &
          Partial<Record<"from" | "to" | "action" | "actor" | "target", string>> & { limit: number },
      ) => {
        const { from, to, action, actor: actorId, target } = flags;
        const entries: AuditEntry[] = [];
        for await (const entry of (await accountFor(flags)).audit({ from, to, action, actorId, target }))
          if (entries.push(entry) >= flags.limit) break;
        if (flags.json) return printJson(entries);
        printTable(entries, {
          AT: (each) => each.at,
          ACTOR: ({ actor }) => [actor.type, actor.id].join(" ").trim(),
          ACTION: (each) => each.action,
          OUTCOME: (each) => each.outcome,
          TARGETS: (each) => each.targets.join(" "),
        });
      },
    );

  addWebhookCommands(program);
}
