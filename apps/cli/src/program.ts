import { VERSION } from "@kilnbox/model/limits";
import { Command } from "commander";
import { addAgentCommands } from "./commands/agent.ts";
import { addBillingCommands } from "./commands/billing.ts";
import { addClusterCommands } from "./commands/cluster.ts";
import { addCodeCommands } from "./commands/code.ts";
import { addCompletionCommands } from "./commands/completion.ts";
import { addConsoleCommand } from "./commands/console.ts";
import { addCopyCommand } from "./commands/cp.ts";
import { addDesktopCommands } from "./commands/desktop.ts";
import { addDirectoryCommands } from "./commands/directory.ts";
import { addEventCommands } from "./commands/events.ts";
import { addFileCommands } from "./commands/files.ts";
import { addFirewallCommands } from "./commands/firewall.ts";
import { addGitCommands } from "./commands/git.ts";
import { addHostCommands } from "./commands/host.ts";
import { addImageCommands } from "./commands/image.ts";
import { addKeyCommands } from "./commands/key.ts";
import { addLifecycleCommands } from "./commands/lifecycle.ts";
import { addLimitCommands } from "./commands/limit.ts";
import { addLoadtestCommands } from "./commands/loadtest.ts";
import { addMcpCommand } from "./commands/mcp.ts";
import { addNodeCommands } from "./commands/node.ts";
import { addOrgCommands } from "./commands/org.ts";
import { addPoolCommands } from "./commands/pool.ts";
import { addPortCommands } from "./commands/ports.ts";
import { addProcessCommands } from "./commands/processes.ts";
import { addRunCommands } from "./commands/run.ts";
import { addSandboxCommands } from "./commands/sandboxes.ts";
import { addSecretCommands } from "./commands/secret.ts";
import { addServeCommands } from "./commands/serve.ts";
import { addShellCommand } from "./commands/shell.ts";
import { addSnapshotCommands } from "./commands/snapshot.ts";
import { addSshCommands } from "./commands/ssh.ts";
import { addStoreCommands } from "./commands/store.ts";
import { addTopCommand } from "./commands/top.ts";
import { addUrlCommands } from "./commands/url.ts";
import { addUsageCommands } from "./commands/usage.ts";
import { addVolumeCommands } from "./commands/volume.ts";

export const program = new Command("kilnbox")
  .description("Run untrusted code in microVM sandboxes that start in milliseconds.")
  .version(VERSION)
  .enablePositionalOptions()
  .showHelpAfterError("(add --help to see what it takes)")
  .exitOverride();
for (const add of [
  addRunCommands,
  addAgentCommands,
  addSandboxCommands,
  addLifecycleCommands,
  addSnapshotCommands,
  addImageCommands,
  addVolumeCommands,
  addProcessCommands,
  addShellCommand,
  addSshCommands,
  addCopyCommand,
  addFileCommands,
  addCodeCommands,
  addGitCommands,
  addUrlCommands,
  addPortCommands,
  addDesktopCommands,
  addFirewallCommands,
  addSecretCommands,
  addMcpCommand,
  addUsageCommands,
  addBillingCommands,
  addTopCommand,
  addEventCommands,
  addKeyCommands,
  addLimitCommands,
  addClusterCommands,
  addConsoleCommand,
  addHostCommands,
  addOrgCommands,
  addNodeCommands,
  addPoolCommands,
  addStoreCommands,
  addDirectoryCommands,
  addLoadtestCommands,
  addServeCommands,
  addCompletionCommands,
])
  add(program);
