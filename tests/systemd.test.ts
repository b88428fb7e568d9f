import { describe, expect, onTestFinished, test } from "vitest";
import { KILNBOX, NESTED, onHost, SCRATCH } from "./support/host.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { startNodeUnit, startUnit } from "./support/units.ts";

// Only the nested host has a systemd that a test may install units in.
describe.runIf(NESTED)("under the units that Kilnbox ships", () => {
  const nodeOfUnit = async () => (await cluster.admin.nodes()).find(({ labels }) => labels.unit);
  const pidOf = (unit) => onHost(`systemctl show --value --property MainPID ${unit}`);

  test("a node's sandboxes outlive a restart of its agent", async () => {
    if (!(await nodeOfUnit())) {
      await startNodeUnit(cluster.admin, cluster.url);
      onTestFinished(async () => {
        const { id } = await nodeOfUnit();
        await onHost(`systemctl stop kilnbox-node; ${KILNBOX} node erase --data-dir ${SCRATCH}/node`);
        await expect.poll(() => cluster.admin.forgetNode(id)).toBe(undefined);
      });
    }
    await expect.poll(nodeOfUnit).toMatchObject({ state: "ready", acceleration: "kvm" });
    await using box = await cluster.create({
      placement: { labels: { unit: "yes" } },
      lifecycle: { idleTimeoutMs: null },
    });
    const [sleeper, pid] = [await box.commands.start(["sleep", "9999"]), await pidOf("kilnbox-node")];
    await onHost("systemctl restart kilnbox-node");
    expect(await pidOf("kilnbox-node")).not.toBe(pid);
    await expect.poll(() => sh(box, "echo here")).toBe("here");
    expect((await sleeper.info()).exit).toBe(null);
  });

  test("a gateway runs with no privilege but that of its port", async () => {
    // It serves before Redis and NATS are there.
    const fleet = {
      KILNBOX_DATABASE_URL: "sqlite:/tmp/own.db",
      KILNBOX_REDIS_URL: "redis://127.0.0.1:1",
      KILNBOX_NATS_URL: "nats://127.0.0.1:1",
      KILNBOX_STORE: "file:///tmp/store",
      KILNBOX_SECRET_KEY: cluster.secretKey,
      KILNBOX_ADMIN_KEY: cluster.adminKey,
    };
    await onHost("echo kilnbox-tls:x:900: >>/etc/group");
    await startUnit("kilnbox@gateway", { fleet, gateway: { KILNBOX_PORT: 80 } });
    onTestFinished(() => onHost("systemctl stop kilnbox@gateway"));
    const ask =
      "exec 3<>/dev/tcp/127.0.0.1/80 && printf 'GET /healthz HTTP/1.0\\r\\nHost: a\\r\\n\\r\\n' >&3 && head -1 <&3";
    await expect.poll(() => onHost(ask)).toContain("200");
    expect(await onHost(`ps -o uid= -p ${await pidOf("kilnbox@gateway")}`)).not.toBe("0");
  });
});
