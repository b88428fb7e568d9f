import { type ClusterInfo, Images, type Isolation, Sandbox } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { numberIn, pairsIn } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Copyable, Tabs, useParameter } from "../ui/parts.tsx";

export const TIERS: Isolation[] = ["dedicated", "hardened", "shared"];

const SNIPPETS = {
  TypeScript: `import { Sandbox } from "@kilnbox/sdk";

const box = await Sandbox.create();
console.log((await box.commands.run("echo hello")).stdout);`,
  Python: `from kilnbox import Sandbox

box = Sandbox.create()
print(box.commands.run("echo hello").stdout)`,
  curl: `curl -X POST "$KILNBOX_URL/v1/sandboxes" \\
  -H "Authorization: Bearer $KILNBOX_API_KEY"`,
};

export function useClusterInfo(): ClusterInfo | undefined {
  const { id, connection } = useOrg();
  return useLoad(["info", id], (signal) => Sandbox.clusterInfo({ ...connection, signal }), 60_000).data;
}

/** Creates a sandbox, and goes to its page. */
export function useCreate(): (settings?: Parameters<typeof Sandbox.create>[0], tab?: string) => Promise<void> {
  const [{ connection, path }, [, go]] = [useOrg(), useLocation()];
  return async (settings, tab = "") =>
    go(path(`sandboxes/${(await Sandbox.create({ ...connection, ...settings })).id}/${tab}`));
}

export function CreateSandbox(): ReactNode {
  const [{ id, connection }, create] = [useOrg(), useCreate()];
  const builtIn = useClusterInfo()?.images ?? [];
  const { data: images = [] } = useLoad(["images", id], (signal) => new Images(connection).list({ signal }), false);
  return (
    <Action
      tone="primary"
      title="New sandbox"
      confirm="Create"
      fields={{
        name: { label: "Name", hint: "Optional. Letters, digits, dots and dashes." },
        image: { label: "Image", options: [...new Set(["base", ...builtIn, ...images.map(({ name }) => name)])] },
        tier: {
          label: "Isolation",
          options: TIERS,
          hint: "dedicated has its own kernel, hardened also has no network, and shared is a container.",
        },
        cpu: { label: "vCPUs", type: "number", value: 1 },
        memoryMb: { label: "Memory, MiB", type: "number", value: 2048 },
        labels: { label: "Labels", hint: "Such as team=evals, customer=42" },
      }}
      run={async ({ name, image, tier, cpu, memoryMb, labels }) =>
        create({
          name: name || undefined,
          image,
          isolation: TIERS.find((each) => each === tier),
          cpu: numberIn(cpu),
          memoryMb: numberIn(memoryMb),
          metadata: pairsIn(labels),
        })
      }
    >
      New sandbox
    </Action>
  );
}

export function FirstSandbox(): ReactNode {
  const [create, [here], [language]] = [useCreate(), useLocation(), useParameter("language", "TypeScript")];
  const snippet = Object.entries(SNIPPETS).find(([name]) => name === language)?.[1] ?? SNIPPETS.TypeScript;
  return (
    <div className="columns">
      <section className="card stack">
        <h2>Start your first sandbox</h2>
        <p>
          A sandbox is a small Linux machine of its own, with Python, Node and git. It pauses after five idle minutes,
          and wakes when you use it.
        </p>
        <div className="row">
          <Action tone="primary" run={() => create({}, "terminal")}>
            Start a sandbox
          </Action>
        </div>
      </section>
      <section className="card stack">
        <h2>Or do the same from code</h2>
        <p>
          For a local cluster, run <code>eval "$(kilnbox env)"</code>. Otherwise make a key under API keys, and set
          these:
        </p>
        <Copyable>{`export KILNBOX_URL=${location.origin}\nexport KILNBOX_API_KEY=kb_…`}</Copyable>
        <Tabs
          label="Language"
          current={language}
          links={Object.fromEntries(Object.keys(SNIPPETS).map((name) => [name, `${here}?language=${name}`]))}
        />
        <Copyable>{snippet}</Copyable>
      </section>
    </div>
  );
}

export const Emulated = ({ children }: { children: string }): ReactNode => (
  <p className="notice warning">
    <strong>{children}</strong> Without KVM, a microVM is slow and is not a security boundary. Before you run untrusted
    code, use a host with KVM, or <code>--runtime gvisor</code>.
  </p>
);

export function EmulationWarning(): ReactNode {
  const data = useClusterInfo();
  return data?.authority?.dedicated.acceleration === "emulated" && <Emulated>MicroVMs are emulated here.</Emulated>;
}
