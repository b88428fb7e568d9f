import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import pg from "pg";
import { vi } from "vitest";
import { quote, SCRATCH, TOP } from "./host.ts";

/** From below the range that the kernel hands out, so that no other socket is given it before its server listens. */
export async function freePort() {
  for (;;) {
    const [server, port] = [createServer(), randomInt(23_000, 32_000)];
    try {
      await once(server.listen(port, "127.0.0.1"), "listening");
    } catch (error) {
      if (error.code === "EADDRINUSE") continue;
      throw error;
    }
    await new Promise((closed) => server.close(closed));
    return port;
  }
}

/** A process that ends with the test at the latest. `ready` is tried until it stops throwing. */
export async function startServer(argv, ready, { signal = "SIGKILL", env } = {}) {
  const child = spawn("setpriv", ["--pdeathsig", "KILL", ...argv], { env, stdio: ["ignore", "pipe", "pipe"] });
  const server = { output: "", exited: once(child, "exit") };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (server.output += text));
  server[Symbol.asyncDispose] = async () => {
    child.kill(signal);
    await server.exited;
  };
  await vi
    .waitFor(() => ready(server), { timeout: 60_000, interval: 100 })
    .catch(async (cause) => {
      await server[Symbol.asyncDispose]();
      throw new Error(`${argv.join(" ")} didn't start:\n${server.output}`, { cause });
    });
  return server;
}

/** The command that runs a script as `nobody` in the servers' root, with this folder as its /tmp. */
export function inServersRoot(script, dir) {
  const root = quote(process.env.KILNBOX_TEST_SERVERS);
  const outside = `chmod -R a+rwX ${dir}
    mount --rbind /dev ${root}/dev && mount --bind /proc ${root}/proc && mount --bind ${dir} ${root}/tmp
    exec chroot ${root} setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig KILL env -C /tmp HOME=/tmp LC_ALL=C.UTF-8 bash -ec ${quote(script)}`;
  return ["unshare", "--mount", "--propagation", "private", "bash", "-ec", outside];
}

/** In a folder of its own, which starts with a copy of `files`. */
async function startInRoot(script, ready, { signal, files }) {
  const dir = mkdtempSync(`${SCRATCH}/kilnbox-server-`);
  if (files) cpSync(files, dir, { recursive: true });
  const server = await startServer(inServersRoot(script, dir), ready, { signal });
  return async () => {
    await server[Symbol.asyncDispose]();
    rmSync(dir, { recursive: true });
  };
}

/** With `tls`, it also listens on that host, by TLS alone, with the cert.pem and key.pem of that folder. */
export async function startPostgres(tls) {
  const port = await freePort();
  const urlOf = (name, host = "127.0.0.1") => `postgres://kilnbox:hunter2@${host}:${port}/${name}`;
  const ask = async (text) => {
    const client = new pg.Client(urlOf("postgres"));
    await client.connect();
    await client.query(text).finally(() => client.end());
  };
  const secure = `install -m 600 cert.pem data/server.crt; install -m 600 key.pem data/server.key
    echo 'hostssl all all samenet scram-sha-256' >>data/pg_hba.conf
    printf '%s\\n' 'ssl = on' "listen_addresses = '127.0.0.1,${tls?.host}'" >>data/postgresql.conf`;
  // With a locale that sorts otherwise than SQLite does, as most servers have.
  const script = `PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
    echo hunter2 >password
    initdb --no-sync --username kilnbox --pwfile password --auth scram-sha-256 --locale-provider icu --icu-locale en data
    ${tls ? secure : ""}
    exec postgres -D data -p ${port} -k /tmp -c fsync=off`;
  const stop = await startInRoot(script, () => ask("select 1"), { signal: "SIGQUIT", files: tls?.dir });
  let made = 0;
  return {
    stop,
    async newDatabase() {
      const name = `test${++made}`;
      await ask(`create database ${name}`);
      return tls ? `${urlOf(name, tls.host)}?sslmode=verify-full` : urlOf(name);
    },
  };
}

/** With the configuration that Kilnbox ships, but for how often it scrapes. */
export async function startPrometheus() {
  const port = await freePort();
  const api = async (path) => (await fetch(`http://127.0.0.1:${port}/api/v1/${path}`)).json();
  const script = `sed -i s/15s/1s/ prometheus.yml
    exec prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:${port}`;
  return {
    api,
    [Symbol.asyncDispose]: await startInRoot(script, () => api("rules"), { files: `${TOP}/infra/monitoring` }),
  };
}
