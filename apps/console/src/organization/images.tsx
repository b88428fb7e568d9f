import { type BuildInfo, Images } from "@kilnbox/sdk";
import type { Terminal } from "@xterm/xterm";
import { type ReactNode, Suspense, useState } from "react";
import { Link, useLocation, useParams } from "wouter";
import { bytes } from "../format.ts";
import { useLoad, useStream } from "../load.ts";
import { onDemand } from "../on-demand.ts";
import { useOrg } from "../org.ts";
import { useClusterInfo, useCreate } from "../sandbox/create.tsx";
import { Action, Delete } from "../ui/action.tsx";
import { Failure, Loaded, Loading } from "../ui/loaded.tsx";
import { Badge, Page, Section, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

const Screen = onDemand(() => import("../ui/screen.tsx"), "Screen");
const NAME = { label: "Name", required: true };

const isUnderWay = ({ state }: BuildInfo): boolean => state === "waiting" || state === "building";

export function ImagesPage(): ReactNode {
  const [{ id, connection, can, path }, create, [, go]] = [useOrg(), useCreate(), useLocation()];
  const [images, canWrite] = [new Images(connection), can("sandboxes:write")];
  const builtIn = useClusterInfo()?.images.join(", ");
  const show = (build: BuildInfo): void => go(path(`images/builds/${build.id}`));
  const actions = canWrite && (
    <>
      <Action
        title="Import an image"
        fields={{
          name: NAME,
          reference: { label: "Reference", required: true, hint: "As you would give it to docker pull." },
        }}
        run={(values) => images.startBuild(values).then(show)}
      >
        Import
      </Action>
      <Action
        tone="primary"
        title="Build an image"
        fields={{
          name: NAME,
          dockerfile: {
            label: "Dockerfile",
            type: "textarea",
            value: "FROM kilnbox.local/base\nRUN echo hello\n",
            required: true,
            hint: "To build with a folder of files, use kilnbox image build.",
          },
        }}
        run={(values) => images.startBuild(values).then(show)}
      >
        Build
      </Action>
    </>
  );
  return (
    <Page
      title="Images"
      about={`The file systems that sandboxes start from.${builtIn ? ` Built in: ${builtIn}.` : ""}`}
      actions={actions}
    >
      <LoadedTable
        label="Images"
        query={useLoad(["images", id], (signal) => images.list({ signal }))}
        empty="You have no images of your own. Build one from a Dockerfile, or import one from a registry."
        columns={{
          Name: ({ name }) => name,
          From: ({ published }) => (published ? "The cluster" : "Your organization"),
          Size: ({ sizeBytes }) => sizeBytes > 0 && bytes(sizeBytes),
          Made: ({ createdAt }) => Date.parse(createdAt) > 0 && <Time at={createdAt} />,
        }}
        actions={
          canWrite &&
          (({ name, published }) => (
            <>
              {!published && (
                <Delete
                  what={name}
                  about="Sandboxes that use it carry on. No new one can."
                  run={() => images.delete(name)}
                />
              )}
              <Action run={() => create({ image: name })}>Start a sandbox</Action>
            </>
          ))
        }
      />
      <Section title="Builds">
        <LoadedTable
          label="Builds"
          query={useLoad(["builds", id], (signal) => images.builds({ signal }), 3000)}
          empty="Nothing has been built in the last week."
          columns={{
            Image: (each) => <Link href={path(`images/builds/${each.id}`)}>{each.name}</Link>,
            State: ({ state }) => <Badge>{state}</Badge>,
            Started: ({ createdAt }) => <Time at={createdAt} />,
            Error: ({ error }) => <span className="wrap">{error}</span>,
          }}
        />
      </Section>
    </Page>
  );
}

export function BuildPage(): ReactNode {
  const [{ id = "" }, { connection, can }, [terminal, setTerminal]] = [
    useParams<{ id: string }>(),
    useOrg(),
    useState<Terminal>(),
  ];
  const images = new Images(connection);
  const build = useLoad(["build", id], (signal) => images.getBuild(id, { signal }), 2000);
  const failure = useStream((signal) => {
    terminal?.reset();
    return images.followBuild(id, { signal, onLog: (text) => terminal?.write(text) });
  }, terminal !== undefined);
  const cancel = (
    <Action tone="danger" title="Stop this build?" run={() => images.cancelBuild(id)}>
      Stop
    </Action>
  );
  return (
    <Loaded query={build}>
      {(info) => (
        <Page
          title={`Build of ${info.name}`}
          about={<Badge>{info.state}</Badge>}
          actions={isUnderWay(info) && can("sandboxes:write") && cancel}
        >
          <Failure error={info.error ?? failure} />
          <Suspense fallback={<Loading />}>
            <Screen onReady={setTerminal} />
          </Suspense>
        </Page>
      )}
    </Loaded>
  );
}
