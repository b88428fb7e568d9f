import { createLogger } from "@kilnbox/telemetry";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { addNode, directory, redis, reserve, useDirectory } from "../../../tests/support/directory.ts";
import { startRedis } from "../../../tests/support/redis.ts";
import { freePort } from "../../../tests/support/servers.ts";
import { Directory } from "./directory.ts";

useDirectory();

test("until an emptied directory is whole again, it neither reserves nor says that a sandbox doesn't exist", async () => {
  await redis.flushall();
  await addNode("n1");
  await directory.markBuilt("c");
  expect(await reserve()).toMatchObject({ code: "unavailable" });
  await expect(directory.sandboxes.get("a", "s0")).rejects.toMatchObject({ code: "unavailable" });
});

test("a master that has become a replica refuses writes as something to retry, and a script's own fault isn't that", async () => {
  await using other = await startRedis();
  const [own, admin] = [new Directory(other.url, createLogger("test", "silent")), new Redis(other.url)];
  onTestFinished(() => void [own.close(), admin.disconnect()]);
  await admin.hset("kb1:leader", "wrong", "type");
  await expect(own.lead("c", 1000)).rejects.toMatchObject({ name: "ReplyError" });
  await admin.flushall();
  await admin.replicaof("127.0.0.1", await freePort());
  await expect(own.lead("c", 1000)).rejects.toMatchObject({ code: "unavailable" });
  await expect(own.nodes.markDraining("n1", true)).rejects.toMatchObject({ code: "unavailable" });
});

test("with Redis away, scripts and plain commands alike fail as something to retry", async () => {
  const away = new Directory("/nonexistent/redis.socket", createLogger("test", "silent"));
  const calls = [
    away.sandboxes.peek("s"),
    away.nodes.markDraining("n", true),
    away.nodes.markUnreachable("n"),
    away.isBuilt(),
  ];
  const codes = await Promise.all(calls.map((call) => call.catch(({ code }) => code)));
  away.close();
  expect(codes).toEqual(calls.map(() => "unavailable"));
});
