import type { Organization } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { useLocation, useParams } from "wouter";
import { money, pairsIn } from "../format.ts";
import { useLoad } from "../load.ts";
import { admin } from "../org.ts";
import { CreditTable, PlanTable } from "../organization/money-tables.tsx";
import { quotaFields, quotaIn, Standing } from "../organization/quota.tsx";
import { Action } from "../ui/action.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Badge, Page, Section } from "../ui/parts.tsx";

const dateIn = (text: string): Date | undefined => (text ? new Date(text) : undefined);

function Actions({ org }: { org: Organization }): ReactNode {
  const [{ id, name, suspended }, [, go]] = [org, useLocation()];
  async function remove(typed: string): Promise<void> {
    if (typed !== name) throw new Error(`Type ${name} to confirm.`);
    await admin().deleteOrganization(id);
    go("/operator/organizations");
  }
  return (
    <>
      <Action
        title={`Limits of ${name}`}
        about="An empty field is no limit."
        confirm="Save"
        fields={{
          ...quotaFields(org),
          prepaid: { label: "Pause it when its credit runs out", type: "checkbox", value: org.prepaid },
        }}
        run={({ prepaid, ...quota }) =>
          admin().updateOrganization(id, { ...quotaIn(quota), prepaid: Boolean(prepaid) })
        }
      >
        Edit limits
      </Action>
      <Action
        title={suspended ? undefined : `Suspend ${name}?`}
        about="Its keys and URLs stop working, and its sandboxes are paused. You can undo this."
        run={() => admin().updateOrganization(id, { suspended: !suspended })}
      >
        {suspended ? "Unsuspend" : "Suspend"}
      </Action>
      {id !== "default" && (
        <Action
          tone="danger"
          title={`Delete ${name}?`}
          about="All its sandboxes, snapshots, volumes and images are erased for good. Its invoices stay."
          fields={{ typed: { label: "Type its name to confirm", required: true } }}
          run={({ typed }) => remove(typed)}
        >
          Delete
        </Action>
      )}
    </>
  );
}

const NewPlan = ({ id }: { id: string }): ReactNode => (
  <Action
    title="New plan"
    about="It replaces the present plan from its start. Usage that has been recorded keeps its price."
    confirm="Create"
    fields={{
      name: { label: "Name", required: true },
      rates: {
        label: "Rates",
        type: "textarea",
        value: "cpuHour=0.02\nmemoryGbHour=0.004",
        hint: "Also sandboxHour, diskGbHour, usedCpuHour, egressGb, storedGbHour, volumeGbHour and imageGbHour. For rates by runtime or image, use kilnbox org plan.",
      },
      fee: { label: "Monthly fee", type: "number" },
      included: { label: "Included credit", type: "number" },
      from: { label: "Starts", type: "date", hint: "Leave it empty for now." },
    }}
    run={async ({ name, rates, fee, included, from }) =>
      admin().createPlan(id, {
        name,
        rates: pairsIn(rates),
        monthlyFee: fee || undefined,
        includedCredit: included || undefined,
        effectiveFrom: dateIn(from),
      })
    }
  >
    New plan
  </Action>
);

const Grant = ({ id }: { id: string }): ReactNode => (
  <Action
    title="Grant credit"
    confirm="Grant"
    fields={{
      amount: { label: "Amount", type: "number", required: true },
      note: { label: "Note", hint: "The organization sees it." },
      expires: { label: "Expires", type: "date", hint: "Optional." },
    }}
    run={({ amount, note, expires }) => admin().grantCredit(id, { amount, note, expiresAt: dateIn(expires) })}
  >
    Grant credit
  </Action>
);

export function OrganizationPage(): ReactNode {
  const { id = "" } = useParams<{ id: string }>();
  const all = useLoad(["organization", id], (signal) => {
    const account = admin().account(id);
    return Promise.all([
      admin().organization(id, { signal }),
      account.quota({ signal }),
      account.plans({ signal }),
      account.credits({ signal }),
    ]);
  });
  return (
    <Loaded query={all}>
      {([org, quota, plans, credits]) => (
        <Page
          title={org.name}
          about={<Badge>{org.deletedAt ? "deleted" : org.suspended ? "suspended" : "active"}</Badge>}
          actions={<Actions org={org} />}
        >
          <Standing quota={quota} />
          <Section title="Plans" actions={<NewPlan id={id} />}>
            <PlanTable
              plans={plans}
              actions={(plan) =>
                Date.parse(plan.effectiveFrom) > Date.now() && (
                  <Action tone="danger" title={`Withdraw ${plan.name}?`} run={() => admin().deletePlan(id, plan.id)}>
                    Withdraw
                  </Action>
                )
              }
            />
          </Section>
          <Section
            title="Credit"
            about={`${money(credits.balance, credits.currency)} is left.`}
            actions={<Grant id={id} />}
          >
            <CreditTable
              credits={credits}
              actions={(credit) =>
                !credit.planId &&
                Number(credit.remaining) > 0 && (
                  <Action
                    tone="danger"
                    title="Withdraw what is left of this credit?"
                    run={() => admin().withdrawCredit(id, credit.id)}
                  >
                    Withdraw
                  </Action>
                )
              }
            />
          </Section>
        </Page>
      )}
    </Loaded>
  );
}
