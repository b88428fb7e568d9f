import { once } from "node:events";
import { createReadStream, mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { onHost, quote, run, SCRATCH, tool } from "./support/host.ts";
import { inServersRoot } from "./support/servers.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { QUICK_TIER } from "./support/tiers.ts";

const dir = mkdtempSync(`${SCRATCH}/kilnbox-tcp-`);
afterAll(() => rmSync(dir, { recursive: true }));

/** Copies files of one of the tests' Debian trees into a sandbox, with the libraries that those programs need. */
async function install(box, root, programs, others = "") {
  const libraries = "lib/x86_64-linux-gnu";
  const list = `${root}/usr/${libraries}/ld-linux-x86-64.so.2 --library-path ${root}/usr/${libraries} --list`;
  const needed = `for each in ${programs}; do ${list} ./$each; done | grep -o 'usr/${libraries}/[^ ]*' | sort -u`;
  const archive = await run(["bash", "-ec", `cd ${root}; tar -chf ${dir}/tar ${programs} ${others} $(${needed})`]);
  expect(archive.code, archive.stderr).toBe(0);
  await box.files.write("/tmp/tar", createReadStream(`${dir}/tar`));
  await sh(box, "tar -xf /tmp/tar --skip-old-files -C /");
}

test("psql reaches PostgreSQL in a sandbox", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER });
  const home = "usr/lib/postgresql/*";
  const others = `usr/share/postgresql ${home}/lib/{plpgsql,dict_snowball}.so`;
  await install(box, quote(process.env.KILNBOX_TEST_SERVERS), `${home}/bin/postgres ${home}/bin/initdb`, others);
  await sh(box, `/${home}/bin/initdb --no-sync -U app /tmp/data`, { user: "nobody", cwd: "/" });
  await box.commands.start(`/${home}/bin/postgres -D /tmp/data -k /tmp`, { user: "nobody", cwd: "/" });
  const { host, port } = await box.tcpAddress(5432);
  const ask = inServersRoot(`psql -At postgres://app@${host}:${port}/postgres -c 'select 6 * 7'`, dir);
  await expect.poll(async () => (await run(ask)).stdout).toBe("42\n");
});

test("redis-cli wakes a paused sandbox at the same address, until that is revoked", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER });
  await install(box, quote(process.env.KILNBOX_TEST_ASSETS.split("\n")[1]), "usr/bin/redis-server");
  await box.commands.start("redis-server --save ''");
  await box.ports.waitFor(6379);
  const { id, host, port } = await box.tcpAddress(6379);
  const redis = (words) => onHost(`${tool("bin/redis-cli")} -e -h ${host} -p ${port} ${words}`);
  expect(await redis("set answer 42")).toBe("OK");
  await box.pause();
  expect([await redis("get answer"), (await box.refresh()).state]).toEqual(["42", "running"]);

  const open = connect(port, host).on("error", () => {});
  open.write("PING\r\n");
  await once(open, "data");
  await box.revokeUrl(id);
  await once(open, "close");
  await expect(redis("get answer")).rejects.toThrow();
});

test("an answer that starts once the client has finished sending arrives whole", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER });
  const reverse = "c, _ = socket.create_server(('', 9000)).accept(); c.sendall(c.makefile('rb').read()[::-1])";
  await box.commands.start(["python3", "-c", `import socket; ${reverse}`]);
  await box.ports.waitFor(9000);
  const { host, port } = await box.tcpAddress(9000);
  const sent = Buffer.alloc(8_000_003, "abcdefg");
  expect((await buffer(connect(port, host).end(sent))).equals(sent.toReversed())).toBe(true);
});
