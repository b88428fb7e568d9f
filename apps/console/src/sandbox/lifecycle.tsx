import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { nameOf, numberIn } from "../format.ts";
import { useOrg } from "../org.ts";
import { Action, Delete } from "../ui/action.tsx";
import type { Box } from "./box.ts";
import { hasEnded } from "./live-list.ts";

export function Lifecycle({ info, use }: Box): ReactNode {
  const [{ path }, [, go]] = [useOrg(), useLocation()];
  const showFamily = (): void => go(path(`sandboxes/${info.id}/family`));
  const remove = (
    <Delete
      what={nameOf(info)}
      about="Its files and memory are lost for good. Its snapshots stay."
      run={() => use.kill().then(() => go(path("sandboxes")))}
    />
  );
  if (hasEnded(info))
    return (
      info.failure?.recoverableUntil && (
        <>
          <Action tone="primary" run={() => use.recover()}>
            Recover
          </Action>
          {remove}
        </>
      )
    );
  const isAsleep = info.state === "paused" || info.state === "resuming";
  return (
    <>
      <Action run={() => (isAsleep ? use.resume() : use.pause())}>{isAsleep ? "Resume" : "Pause"}</Action>
      <Action
        title="Fork this sandbox"
        about="Each fork starts as an exact copy, and then goes its own way."
        fields={{ count: { label: "Copies", type: "number", value: 1, required: true } }}
        run={({ count }) => use.fork({ count: Number(count) }).then(showFamily)}
      >
        Fork
      </Action>
      <Action
        title="Take a snapshot"
        about="New sandboxes can start from it, even after this one has ended."
        fields={{ name: { label: "Name", hint: "Optional." } }}
        run={({ name }) => use.snapshot({ name: name || undefined }).then(showFamily)}
      >
        Snapshot
      </Action>
      <Action
        title="Resize this sandbox"
        fields={{
          cpu: { label: "vCPUs", type: "number", value: info.cpu },
          memoryMb: { label: "Memory, MiB", type: "number", value: info.memoryMb },
          diskGb: { label: "Disk, GiB", type: "number", value: info.diskGb },
          restart: { label: "Restart it if need be", type: "checkbox", hint: "Its files stay, and its processes end." },
        }}
        run={({ cpu, memoryMb, diskGb, restart }) =>
          use.resize({
            cpu: numberIn(cpu),
            memoryMb: numberIn(memoryMb),
            diskGb: numberIn(diskGb),
            restart: Boolean(restart),
          })
        }
      >
        Resize
      </Action>
      {remove}
    </>
  );
}
