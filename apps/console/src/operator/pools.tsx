import type { ReactNode } from "react";
import { numberIn, sizeOf } from "../format.ts";
import { useLoad } from "../load.ts";
import { admin } from "../org.ts";
import { TIERS } from "../sandbox/create.tsx";
import { Action, Delete } from "../ui/action.tsx";
import { Meter, Page } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

export function PoolsPage(): ReactNode {
  const pools = useLoad(["pools"], (signal) => admin().pools({ all: true, signal }), 3000);
  const set = pools.data && (
    <Action
      tone="primary"
      title="Set a pool"
      about="This replaces the pool of the same image, isolation and size."
      confirm="Save"
      fields={{
        image: { label: "Image", value: "base", required: true },
        tier: { label: "Isolation", options: TIERS },
        cpu: { label: "vCPUs", type: "number", value: 1 },
        memoryMb: { label: "Memory, MiB", type: "number", value: 2048 },
        min: { label: "At least, on each node", type: "number", value: 2, required: true },
        max: { label: "At most", type: "number", hint: "Optional. The pool then grows with demand." },
      }}
      run={({ image, tier, cpu, memoryMb, min, max }) =>
        admin().setPool({
          image,
          isolation: TIERS.find((each) => each === tier),
          cpu: numberIn(cpu),
          memoryMb: numberIn(memoryMb),
          min: Number(min),
          max: numberIn(max),
        })
      }
    >
      Set a pool
    </Action>
  );
  return (
    <Page title="Pools" about="Warm instances, which let a sandbox start in milliseconds." actions={set}>
      <LoadedTable
        label="Pools"
        query={pools}
        empty="There are no pools, so every sandbox is started on demand."
        columns={{
          Image: ({ image }) => image,
          Isolation: ({ isolation }) => isolation,
          Size: sizeOf,
          Ready: ({ ready, target }) => (
            <Meter label="Ready" used={ready} limit={target}>{`${ready} of ${target}`}</Meter>
          ),
          "On each node": ({ min, max }) => (min === max ? min : `${min} to ${max}`),
          "Set by": ({ source }) => (source === "api" ? "The API" : "A node's flag"),
        }}
        actions={({ source, image, isolation, cpu, memoryMb, diskGb }) =>
          source === "api" && (
            <Delete
              what="this pool"
              about="Sandboxes of this kind then start more slowly."
              run={() => admin().deletePool({ image, isolation, cpu, memoryMb, diskGb })}
            />
          )
        }
      />
    </Page>
  );
}
