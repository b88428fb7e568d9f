import type { ReactNode } from "react";
import { countOf, wordsIn } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action, Delete } from "../ui/action.tsx";
import { Page, ShownOnce, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

export function WebhooksPage(): ReactNode {
  const { id, account, can } = useOrg();
  const add = can("webhooks:write") && (
    <Action
      tone="primary"
      title="New webhook"
      confirm="Create"
      about="You then get a secret, with which to check that a delivery is from Kilnbox."
      fields={{
        url: { label: "URL", required: true },
        types: { label: "Events", hint: "Such as sandbox.failed, credit.low. Leave it empty for all." },
      }}
      run={async ({ url, types }) => (
        <ShownOnce>
          {(await account.createWebhook({ url, types: types ? wordsIn(types) : undefined })).secret}
        </ShownOnce>
      )}
    >
      New webhook
    </Action>
  );
  return (
    <Page title="Webhooks" about="Kilnbox posts your events to these addresses." actions={add}>
      <LoadedTable
        label="Webhooks"
        query={useLoad(["webhooks", id], (signal) => account.webhooks({ signal }), 3000)}
        empty="There are no webhooks."
        columns={{
          URL: ({ url }) => url,
          Events: ({ types }) => types?.join(", ") ?? "All",
          Waiting: ({ pending }) => pending,
          "Last try": ({ lastAttemptAt }) => <Time at={lastAttemptAt} />,
          Outcome: ({ lastAttemptAt, lastError }) => (
            <span className="wrap">{lastError ?? (lastAttemptAt && "Delivered")}</span>
          ),
        }}
        actions={(each) => (
          <>
            <Action run={() => account.testWebhook(each.id)}>Test</Action>
            <Action
              title="Send events again"
              fields={{ from: { label: "Since", type: "date", required: true } }}
              run={async ({ from }) => (
                <p>Sending {countOf(await account.resendToWebhook(each.id, { from: new Date(from) }), "event")}.</p>
              )}
            >
              Resend
            </Action>
            <Delete what="this webhook" about={each.url} run={() => account.deleteWebhook(each.id)} />
          </>
        )}
      />
    </Page>
  );
}
