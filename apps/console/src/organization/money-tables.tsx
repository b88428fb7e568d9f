import type { Credit, Credits, Plan } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { money } from "../format.ts";
import { Labels, Time } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";

export const CreditTable = ({
  credits: { items, currency },
  actions,
}: {
  credits: Credits;
  actions?: (credit: Credit) => ReactNode;
}): ReactNode => (
  <Table
    label="Credit"
    rows={items}
    empty="No credit has been granted."
    columns={{
      Note: ({ note }) => note || "Credit",
      Amount: ({ amount }) => money(amount, currency),
      Left: ({ remaining }) => money(remaining, currency),
      Granted: ({ grantedAt }) => <Time at={grantedAt} />,
      Expires: ({ expiresAt }) => <Time at={expiresAt} />,
    }}
    actions={actions}
  />
);

function ratesOf({ rates, ratesByRuntime = {}, ratesByImage = {} }: Plan): Record<string, string | undefined> {
  const special = [...Object.entries(ratesByRuntime), ...Object.entries(ratesByImage)];
  return {
    ...rates,
    ...Object.fromEntries(
      special.flatMap(([name, own]) => Object.entries(own).map(([meter, rate]) => [`${name}:${meter}`, rate])),
    ),
  };
}

export const PlanTable = ({ plans, actions }: { plans: Plan[]; actions?: (plan: Plan) => ReactNode }): ReactNode => (
  <Table
    label="Plans"
    rows={plans.toReversed()}
    empty="There is no plan, so nothing costs anything."
    columns={{
      Name: ({ name }) => name,
      From: ({ effectiveFrom }) => <Time at={effectiveFrom} exact />,
      "Monthly fee": ({ monthlyFee }) => monthlyFee ?? "–",
      "Included credit": ({ includedCredit }) => includedCredit ?? "–",
      Rates: (plan) => (
        <span className="wrap">
          <Labels of={ratesOf(plan)} />
        </span>
      ),
    }}
    actions={actions}
  />
);
