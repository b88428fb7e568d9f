import { examineHost, type Finding } from "@kilnbox/node-agent/host";
import { Admin } from "@kilnbox/sdk";
import { LocalCluster } from "./cluster/local-cluster.ts";
import { isKeyRevoked } from "./cluster/own-key.ts";
import { type ProgramFlags, vmmsIn } from "./runtime-flags.ts";
import { provideAssets } from "./setup.ts";
import { print, printJson } from "./terminal.ts";

async function examineCluster(cluster: LocalCluster): Promise<Finding> {
  const check = "cluster";
  if (!(await cluster.supervisor())) return { check, level: "ok", detail: `none is running in ${cluster.dir}` };
  const { url, adminKey } = await cluster.access();
  const remedy = `Its logs are in ${cluster.path("logs")}.`;
  const nodes = await new Admin({ url, apiKey: adminKey }).nodes().catch(() => undefined);
  if (!nodes) return { check, level: "fail", detail: `its gateway at ${url} doesn't answer`, remedy };
  if (await isKeyRevoked(await cluster.access())) {
    const remedy = `Run \`${cluster.command("env")}\`, which makes a new one.`;
    return { check, level: "fail", detail: "the key that local commands use has been revoked", remedy };
  }
  const error = nodes.flatMap(({ pools }) => pools).find((pool) => pool.error)?.error;
  if (error) return { check, level: "fail", detail: `a pool can't be filled: ${error}`, remedy };
  const [ready, wanted] = [nodes.filter(({ state }) => state === "ready").length, (await cluster.config()).flags.nodes];
  const detail = `up at ${url}, with ${ready} of ${wanted} nodes ready`;
  return ready < wanted ? { check, level: "fail", detail, remedy } : { check, level: "ok", detail };
}

/** Exits with 1 if something keeps Kilnbox from working. A warning doesn't. Programs that aren't given are the cluster's. */
export async function doctor(dataDir: string, json: boolean, given: ProgramFlags): Promise<void> {
  const cluster = new LocalCluster(dataDir);
  const programs = { ...(cluster.exists && (await cluster.config()).flags), ...given };
  const findings = [
    ...(await examineHost(await provideAssets(), dataDir, { runsc: programs.runsc, vmms: vmmsIn(programs) })),
    await examineCluster(cluster),
  ];
  if (findings.some(({ level }) => level === "fail")) process.exitCode = 1;
  if (json) return printJson(findings);
  for (const { check, level, detail, remedy, commands = [] } of findings) {
    print(`${level.padEnd(5)} ${check.padEnd(9)} ${detail}`);
    if (remedy) print(`${"".padEnd(16)}${remedy}`);
    for (const command of commands) print(`${"".padEnd(18)}${command}`);
  }
}
