import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import pg from "pg";
import { vi } from "vitest";
import { quote, SCRATCH, TOP } from "./host.ts";

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await new Promise((closed) => server.close(closed));
  return port;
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

/** Runs a script as `nobody` in the servers' root, with a /tmp of its own and infra/monitoring copied there. */
async function startInRoot(script, ready, signal) {
  const [root, dir] = [quote(process.env.KILNBOX_TEST_SERVERS), mkdtempSync(`${SCRATCH}/kilnbox-server-`)];
  chmodSync(dir, 0o777);
  const outside = `cp ${quote(TOP)}/infra/monitoring/* ${dir} && chmod a+r ${dir}/*
    mount --rbind /dev ${root}/dev && mount --bind /proc ${root}/proc && mount --bind ${dir} ${root}/tmp
    exec chroot ${root} setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig KILL env -C /tmp LC_ALL=C.UTF-8 bash -ec ${quote(script)}`;
  const server = await startServer(["unshare", "--mount", "--propagation", "private", "bash", "-ec", outside], ready, {
    signal,
  });
  return async () => {
    await server[Symbol.asyncDispose]();
    rmSync(dir, { recursive: true });
  };
}

export async function startPostgres() {
  const port = await freePort();
  const urlOf = (name) => `postgres://kilnbox:hunter2@127.0.0.1:${port}/${name}`;
  const ask = async (text) => {
    const client = new pg.Client(urlOf("postgres"));
    await client.connect();
    await client.query(text).finally(() => client.end());
  };
  // With a locale that sorts otherwise than SQLite does, as most servers have.
  const script = `PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
    echo hunter2 >password
    initdb --no-sync --username kilnbox --pwfile password --auth scram-sha-256 --locale-provider icu --icu-locale en data
    exec postgres -D data -p ${port} -k /tmp -c fsync=off`;
  const stop = await startInRoot(script, () => ask("select 1"), "SIGQUIT");
  let made = 0;
  return {
    stop,
    async newDatabase() {
      const name = `test${++made}`;
      await ask(`create database ${name}`);
      return urlOf(name);
    },
  };
}

/** With the configuration that Kilnbox ships, but for how often it scrapes. */
export async function startPrometheus() {
  const port = await freePort();
  const api = async (path) => (await fetch(`http://127.0.0.1:${port}/api/v1/${path}`)).json();
  const script = `sed -i s/15s/1s/ prometheus.yml
    exec prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:${port}`;
  return { api, [Symbol.asyncDispose]: await startInRoot(script, () => api("rules")) };
}
