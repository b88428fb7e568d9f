import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, onTestFinished } from "vitest";
import { quote, run, SCRATCH, TOP } from "./host.ts";
import { cluster } from "./shared-cluster.ts";

/** A folder to run stock OpenSSH in, with none of this machine's settings or keys. */
export function sshClient() {
  const dir = mkdtempSync(`${SCRATCH}/kilnbox-ssh-`);
  afterAll(() => rmSync(dir, { recursive: true }));
  const env = {
    ...process.env,
    PATH: `${TOP}:${process.env.PATH}`,
    KILNBOX_URL: cluster.url,
    KILNBOX_API_KEY: cluster.apiKey,
    SSH_AUTH_SOCK: "",
  };
  const shell = (script) => run(["bash", "-eo", "pipefail", "-c", script], { env, cwd: dir });

  return {
    dir,
    shell,
    /** Writes the file `config`, in which this is the host `box`. */
    use({ host, port, user, hostKey }) {
      writeFileSync(`${dir}/known`, `[${host}]:${port} ${hostKey}\n`);
      const lines = [`HostName ${host}`, `Port ${port}`, `User ${user}`, `UserKnownHostsFile ${quote(`${dir}/known`)}`];
      const strict = ["StrictHostKeyChecking yes", "IdentitiesOnly yes", `IdentityFile ${dir}/key`];
      writeFileSync(`${dir}/config`, ["Host box", ...lines, ...strict, ""].join("\n"));
    },
    /** A command that has printed something, and still runs. */
    async started(script) {
      const child = spawn("bash", ["-c", `exec ${script}`], { env, cwd: dir });
      onTestFinished(() => void child.kill());
      const exited = once(child, "exit").then(([code]) => code);
      await once(child.stdout, "data");
      return { child, exited };
    },
  };
}
