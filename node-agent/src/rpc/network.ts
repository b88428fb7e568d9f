import { canonicalRules, DesktopSocket } from "@kilnbox/model";
import type { NodeHandlers } from "@kilnbox/transport";
import { enter } from "../sandboxes/enter.ts";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import { setEgress, setPublic } from "../sandboxes/settings.ts";
import { slotOf } from "../sandboxes/state.ts";
import { acrossPauses, openSession, required } from "./session.ts";

/** The VNC server writes a frame in pieces of 1 KB. */
const VIEW_GATHER_MS = 4;

function unixSocket(name: string): { path: string; gatherMs: number } {
  if (name === "agents") return { path: "/dev/.kilnbox-agents/control", gatherMs: 0 };
  return {
    path: `/run/kilnbox-desktop/${DesktopSocket.parse(name)}`,
    gatherMs: name === "control" ? 0 : VIEW_GATHER_MS,
  };
}

export function networkHandlers(
  sandboxes: Sandboxes,
): Pick<NodeHandlers, "dial" | "listPorts" | "setPort" | "setEgress" | "listRefusals"> {
  return {
    async *dial(requests, { signal, trace }) {
      const input = requests[Symbol.asyncIterator]();
      const first = await input.next();
      const { sandbox: ref, port, socket, address, ...request } = required(first.done ? undefined : first.value);
      const passive = request.passive || ref?.passive;
      const sandbox = await sandboxes.get(required(ref));
      // A connection that is merely open keeps nothing awake. Its traffic does.
      const onTraffic = passive ? (): void => {} : (): void => sandbox.activity.touch();
      onTraffic();
      const guest = await enter(sandbox, (running) => running, trace, { wake: !passive });
      const to = address ? { address } : socket === undefined ? { port } : unixSocket(socket);
      // A connection to the desktop's helper is a call, which can be silent for minutes, until the helper answers.
      using call = socket === "control" && !passive ? sandbox.activity.hold({ kind: "call" }) : undefined;
      for await (const answer of guest.ports.dial(to, input, signal, onTraffic)) {
        if (answer.data) call?.[Symbol.dispose]();
        yield answer;
      }
    },
    async listPorts({ sandbox, waitFor, timeoutMs }, call) {
      using box = await openSession(sandboxes, sandbox, call, { kind: waitFor ? "watch" : "call" });
      return { ports: await acrossPauses(box, () => box.guest.ports.list(waitFor, timeoutMs, call.signal)) };
    },
    async setPort({ sandbox, port, public: open }, { trace }) {
      return { report: await sandboxes.change(required(sandbox), trace, (box) => setPublic(box, port, open)) };
    },
    async setEgress({ sandbox, egress }, { trace }) {
      const rules = egress && { allow: canonicalRules(egress.allow), deny: canonicalRules(egress.deny) };
      return { report: await sandboxes.change(required(sandbox), trace, (box) => setEgress(box, rules)) };
    },
    async listRefusals({ sandbox }) {
      const box = await sandboxes.get(required(sandbox));
      return {
        refusals: await box.call(undefined, () => box.services.egress.refusals(box.spec.id, slotOf(box.settled))),
      };
    },
  };
}
