import type { ReactNode } from "react";
import { amount, bytes, money } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Chart } from "../ui/chart.tsx";
import { Empty, Loaded } from "../ui/loaded.tsx";
import { Facts, Labels, Output, Section, Time } from "../ui/parts.tsx";
import type { Box } from "./box.ts";
import { Emulated } from "./create.tsx";
import { hasEnded } from "./live-list.ts";

const cores = (value: number): string => `${amount(value)} vCPU`;
const rate = (value: number): string => `${bytes(value)}/s`;

function Charts({ info, look }: Box): ReactNode {
  const history = useLoad(["metrics", info.id], (signal) => look.metricsHistory({ signal }), 5000);
  return (
    <Loaded query={history}>
      {(samples) => {
        if (samples.length < 2) return <Empty>The charts appear once the sandbox has run for a little while.</Empty>;
        const times = samples.map(({ at }) => Date.parse(at) / 1000);
        const of = (name: Exclude<keyof (typeof samples)[number], "at">): number[] =>
          samples.map((sample) => sample[name]);
        const perSecond = (counts: number[]): number[] =>
          counts.map((count, n) => count / ((times[n] ?? 0) - (times[n - 1] ?? 0)));
        return (
          <div className="columns">
            <Chart title="CPU" times={times} series={{ Used: of("cpuUsed") }} format={cores} top={info.cpu} />
            <Chart title="Memory" times={times} series={{ Used: of("memoryUsedBytes") }} format={bytes} binary />
            <Chart title="Disk" times={times} series={{ Used: of("diskUsedBytes") }} format={bytes} binary />
            <Chart
              title="Network"
              times={times}
              series={{ Sent: perSecond(of("sentBytes")), Received: perSecond(of("receivedBytes")) }}
              format={rate}
              binary
              top={1024}
            />
          </div>
        );
      }}
    </Loaded>
  );
}

export function Overview(box: Box): ReactNode {
  const [{ info, look }, { can }] = [box, useOrg()];
  const { failure, authority } = info;
  const { data: usage } = useLoad(["cost", info.id], async (signal) =>
    can("usage:read") ? look.usage({ signal }) : null,
  );
  return (
    <>
      {info.reason && (
        <p className={info.state === "failed" ? "notice bad" : "notice"}>
          <strong>{info.state === "failed" ? "Why it failed:" : `Why it is ${info.state}:`}</strong> {info.reason}{" "}
          {failure?.recoverableUntil && (
            <>
              You can recover its disk until <Time at={failure.recoverableUntil} exact />.
            </>
          )}
        </p>
      )}
      {failure?.console && (
        <Section title="The end of its console">
          <Output>{failure.console}</Output>
        </Section>
      )}
      {authority.acceleration === "emulated" && <Emulated>This microVM is emulated.</Emulated>}
      <Facts
        of={{
          Id: <code>{info.id}</code>,
          Isolation: `${info.isolation}, on ${info.runtime}`,
          Node: <code>{info.node}</code>,
          Created: <Time at={info.createdAt} />,
          [info.lifecycle.onTimeout === "kill" ? "Ends if idle" : "Pauses if idle"]: info.state === "running" && (
            <Time at={info.idleAt} otherwise={info.keptAwakeBy?.length ? "It is busy" : "Never"} />
          ),
          "Cost so far": usage && money(usage.cost, usage.currency),
          Labels: Object.keys(info.metadata).length > 0 && <Labels of={info.metadata} />,
          Volumes: info.volumes.map(({ name, path }) => `${name} at ${path}`).join(", "),
          Secrets: info.secrets.map(({ name }) => name).join(", "),
        }}
      />
      {!hasEnded(info) && <Charts {...box} />}
    </>
  );
}
