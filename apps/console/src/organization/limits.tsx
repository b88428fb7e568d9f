import type { ReactNode } from "react";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action, Delete } from "../ui/action.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Labels, Page, Section } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";
import { QUOTA_COLUMNS, quotaFields, quotaIn, Standing } from "./quota.tsx";

const HINT = "An empty field is no limit.";

export function LimitsPage(): ReactNode {
  const { id, account, can } = useOrg();
  const add = can("limits:write") && (
    <Action
      tone="primary"
      title="Limit a label"
      about={HINT}
      confirm="Save"
      fields={{
        label: { label: "Label", required: true },
        value: { label: "Value", hint: "Leave it empty to limit each value separately." },
        ...quotaFields(),
      }}
      run={({ label, value, ...quota }) => account.setLimit({ label, value: value || undefined, ...quotaIn(quota) })}
    >
      New limit
    </Action>
  );
  return (
    <Page title="Limits" about="What your organization uses now. The operator sets its limits.">
      <Loaded query={useLoad(["quota", id], (signal) => account.quota({ signal }))}>
        {(quota) => <Standing quota={quota} />}
      </Loaded>
      <Section title="By label" about="Give each of your customers or teams a share." actions={add}>
        <LoadedTable
          label="Limits"
          query={useLoad(["limits", id], (signal) => account.limits({ signal }))}
          empty="No label has limits."
          columns={{
            Label: ({ label, value }) => <Labels of={{ [label]: value ?? "each value" }} />,
            ...QUOTA_COLUMNS,
          }}
          actions={
            can("limits:write") &&
            ((each) => {
              const which = { label: each.label, value: each.value ?? undefined };
              return (
                <>
                  <Action
                    title={`Limits of ${each.label}`}
                    about={HINT}
                    confirm="Save"
                    fields={quotaFields(each)}
                    run={(quota) => account.setLimit({ ...which, ...quotaIn(quota) })}
                  >
                    Edit
                  </Action>
                  <Delete what="this limit" run={() => account.deleteLimit(which)} />
                </>
              );
            })
          }
        />
      </Section>
    </Page>
  );
}
