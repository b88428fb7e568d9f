import type { Command } from "commander";
import type { UpFlags } from "../cluster/settings.ts";
import type { UpOptions } from "../cluster/up.ts";
import { controllerOptions } from "../controller-flags.ts";
import { commaSeparated, dataDirOption, jsonOption, listed, setting, wholeNumber } from "../flags.ts";
import { gatewayOptions } from "../gateway-flags.ts";
import { meterOptions } from "../meter-flags.ts";
import { nodeOptions } from "../node-flags.ts";
import { type ProgramFlags, programOptions } from "../runtime-flags.ts";
import { print, shellQuote } from "../terminal.ts";

/** With E2B_DOMAIN too, so that no call of a client's can fall back to E2B's own hosts. */
const e2bVariables = (url: string, apiKey: string): Record<string, string> => ({
  E2B_API_URL: url,
  E2B_SANDBOX_URL: url,
  E2B_VOLUME_API_URL: url,
  E2B_DOMAIN: new URL(url).host,
  E2B_API_KEY: apiKey.replace(/^kb_/, "e2b_"),
});

// What these commands do is loaded when one is used, so that the CLI as a client starts quickly.
export function addClusterCommands(program: Command): void {
  const up = program
    .command("up")
    .description("run a whole cluster on this machine; its settings last until you change or reset them")
    .addOption(dataDirOption())
    .addOption(
      setting("--port <n>", "the API's port (default: the last one, or 7410, or any that is free)").argParser(
        wholeNumber(0, 65_535),
      ),
    )
    .addOption(setting("--listen <address>", "the API's address").default("127.0.0.1"))
    .addOption(setting("--nodes <n>", "how many node agents").argParser(wholeNumber(1, 16)).default(1))
    .addOption(
      setting("--database-url <url>", "postgres://USER:PASSWORD@HOST/NAME (default: SQLite, in the data folder)"),
    )
    .addOption(
      setting(
        "--metrics-port <n>",
        "serve metrics on loopback: the gateway here, then the controller, the meter and each node",
      ).argParser(wholeNumber(1, 65_000)),
    )
    .addOption(setting("--store <url>", "s3://KEY:SECRET@HOST/BUCKET, or file:///FOLDER (default: in the data folder)"))
    .option("--tls", "serve HTTPS, with a certificate from a CA of the cluster's own")
    .option("--multi-tenant", "serve every organization, with microVMs only")
    .option(
      "--reset <names>",
      "put these settings back to their defaults, as in tls,pool; or all",
      commaSeparated(listed),
    )
    .option("--force", "change the settings even if that leaves data behind")
    .option("-d, --detach", "return once the pools are full, and leave it running");
  for (const option of [...gatewayOptions(), ...controllerOptions(), ...meterOptions(), ...nodeOptions("auto")])
    up.addOption(option);
  up.action(async ({ dataDir, detach, reset, force, ...flags }: UpFlags & UpOptions & { dataDir: string }) => {
    const given = Object.entries(flags).filter(([name]) => up.getOptionValueSource(name) !== "default");
    await (await import("../cluster/up.ts")).up(dataDir, Object.fromEntries(given), { detach, reset, force });
  });

  program
    .command("supervise", { hidden: true })
    .addOption(dataDirOption())
    .action(async ({ dataDir }: { dataDir: string }) => (await import("../cluster/up.ts")).superviseDetached(dataDir));

  program
    .command("down")
    .description("pause the local cluster's sandboxes, and stop it")
    .addOption(dataDirOption())
    .option("--purge", "instead, delete its sandboxes, snapshots, keys, organizations, ledger and logs")
    .action(async ({ dataDir, purge }: { dataDir: string; purge?: boolean }) =>
      (await import("../cluster/down.ts")).down(dataDir, purge === true),
    );

  program
    .command("env")
    .description('print the local cluster\'s address and keys: eval "$(kilnbox env)"')
    .addOption(dataDirOption())
    .action(async ({ dataDir }: { dataDir: string }) => {
      const { LocalCluster } = await import("../cluster/local-cluster.ts");
      const { accessWithValidKey } = await import("../cluster/own-key.ts");
      const { publicUrl, apiKey, adminKey, caFile } = await accessWithValidKey(new LocalCluster(dataDir));
      const variables = {
        KILNBOX_URL: publicUrl,
        KILNBOX_API_KEY: apiKey,
        KILNBOX_ADMIN_KEY: adminKey,
        ...e2bVariables(publicUrl, apiKey),
        ...(caFile && { NODE_EXTRA_CA_CERTS: caFile }),
      };
      for (const [name, value] of Object.entries(variables)) print(`export ${name}=${shellQuote(value)}`);
    });

  const doctor = program.command("doctor").description("check this host, and say how to mend each finding");
  for (const option of [dataDirOption(), ...programOptions(), jsonOption()]) doctor.addOption(option);
  doctor.action(async ({ dataDir, json, ...programs }: { dataDir: string; json?: boolean } & ProgramFlags) =>
    (await import("../doctor.ts")).doctor(dataDir, json === true, programs),
  );
}
