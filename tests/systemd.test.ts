import { afterAll, describe, expect, test } from "vitest";
import { CACHE, CHECKOUT, KILNBOX, NESTED, onHost } from "./support/host.ts";
import { cluster, sh } from "./support/shared-cluster.ts";

// Only the nested host has a systemd that a test may install units in.
describe.runIf(NESTED)("under the units that Kilnbox ships", () => {
  const nodeOfUnit = async () => (await cluster.admin.nodes()).find(({ labels }) => labels.unit);
  const write = (name, variables) =>
    onHost(
      `printf '%s\\n' ${Object.entries(variables)
        .map((pair) => `'${pair.join("=")}'`)
        .join(" ")} >/etc/kilnbox/${name}.env`,
    );
  afterAll(() => onHost(`systemctl stop kilnbox-node kilnbox@gateway; ${KILNBOX} node erase`));

  test("a node joins, and its sandboxes outlive a restart and a kill of its agent", async () => {
    const { token } = await cluster.admin.createJoinToken();
    await onHost(
      `mkdir /etc/kilnbox && cp ${CHECKOUT}/infra/systemd/* /etc/systemd/system && ln -s ${CHECKOUT}/kilnbox /usr/local/bin`,
    );
    await write("node", {
      KILNBOX_JOIN_URL: cluster.url,
      KILNBOX_JOIN_TOKEN: token,
      KILNBOX_CACHE_DIR: CACHE,
      KILNBOX_LABEL: "unit=yes",
      KILNBOX_ORG: "default",
    });
    await onHost("systemctl enable --now kilnbox-node");
    await expect.poll(nodeOfUnit).toMatchObject({ state: "ready", acceleration: "kvm" });
    const boxes = [];
    for (const isolation of ["shared", "dedicated"]) {
      boxes.push(
        await cluster.create({ isolation, placement: { labels: { unit: "yes" } }, lifecycle: { idleTimeoutMs: null } }),
      );
      await boxes.at(-1).commands.start("exec sleep 9999");
    }
    for (const how of ["restart", "kill --signal=KILL"]) {
      const { address } = await nodeOfUnit();
      await onHost(`systemctl ${how} kilnbox-node`);
      await expect.poll(async () => (await nodeOfUnit()).address).not.toBe(address);
      for (const box of boxes) await expect.poll(() => sh(box, "cat /proc/[0-9]*/comm | grep -cx sleep")).toBe("1");
    }
    await Promise.all(boxes.map((box) => box.kill()));
  });

  test("a gateway runs with no privilege but that of its port", async () => {
    const { KILNBOX_SERVICE: _, ...variables } = await cluster.variablesOf("gateway");
    await write("fleet", { ...variables, KILNBOX_DATABASE_URL: "sqlite:/tmp/own.db" });
    await write("gateway", { KILNBOX_PORT: 80 });
    await onHost("groupadd --system kilnbox-tls && systemctl enable --now kilnbox@gateway");
    const ask =
      "exec 3<>/dev/tcp/127.0.0.1/80 && printf 'GET /healthz HTTP/1.0\\r\\nHost: a\\r\\n\\r\\n' >&3 && head -1 <&3";
    await expect.poll(() => onHost(ask)).toContain("200");
    expect(await onHost("ps -o uid= -p $(systemctl show --value -p MainPID kilnbox@gateway)")).not.toBe("0");
  });
});
