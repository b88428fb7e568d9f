import type { Invoice } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import { download } from "../download.ts";
import { amount, money } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Badge, Facts, Filter, Page, Section, useParameter } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";
import { CreditTable, PlanTable } from "./money-tables.tsx";

export function BillingPage(): ReactNode {
  const { id, account, path } = useOrg();
  const books = useLoad(
    ["billing", id],
    (signal) => Promise.all([account.invoices({ signal }), account.credits({ signal }), account.plans({ signal })]),
    30_000,
  );
  return (
    <Page title="Billing">
      <Loaded query={books}>
        {([invoices, credits, plans]) => (
          <>
            <Facts
              tiles
              of={{
                "To pay for this month so far": money(invoices[0]?.total ?? 0, credits.currency),
                "Credit left": money(credits.balance, credits.currency),
                Plan: plans.findLast(({ effectiveFrom }) => Date.parse(effectiveFrom) <= Date.now())?.name ?? "None",
              }}
            />
            <Section title="Invoices">
              <Table
                label="Invoices"
                rows={invoices}
                empty="There are no invoices."
                columns={{
                  Month: ({ month }) => <Link href={path(`billing/${month}`)}>{month}</Link>,
                  State: ({ final }) => <Badge>{final ? "final" : "draft"}</Badge>,
                  "Before credit": ({ subtotal, currency }) => money(subtotal, currency),
                  "Paid by credit": (each) => money(each.credits, each.currency),
                  Total: ({ total, currency }) => <strong>{money(total, currency)}</strong>,
                }}
              />
            </Section>
            <Section title="Credit" about="What expires soonest is used first.">
              <CreditTable credits={credits} />
            </Section>
            <Section title="Plans">
              <PlanTable plans={plans} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function InvoicePage(): ReactNode {
  const [{ month = "" }, { id, account }, split] = [useParams<{ month: string }>(), useOrg(), useParameter("label")];
  const label = split[0] || undefined;
  const invoice = useLoad(["invoice", id, month, label], (signal) => account.invoice(month, { label, signal }), 30_000);
  const save = (format: "csv" | "html") => async (): Promise<void> =>
    download(`invoice-${month}.${format}`, await account.exportInvoice(month, { format, label }));
  const actions = (
    <>
      <Filter label="Split by a label" state={split} />
      <Action run={save("csv")}>Download CSV</Action>
      <Action run={save("html")}>Download to print</Action>
    </>
  );
  return (
    <Page
      title={`Invoice for ${month}`}
      about={invoice.data && <Badge>{invoice.data.final ? "final" : "draft"}</Badge>}
      actions={actions}
    >
      <Loaded query={invoice}>
        {({ lines, subtotal, credits, total, currency }) => (
          <>
            <Facts
              tiles
              of={{
                "Before credit": money(subtotal, currency),
                "Paid by credit": money(credits, currency),
                Total: money(total, currency),
              }}
            />
            <Table<Invoice["lines"][number]>
              label="Invoice"
              rows={lines}
              empty="Nothing was charged in this month."
              columns={{
                ...(label && { For: ({ labelValue }) => labelValue }),
                Item: ({ description }) => description,
                Quantity: ({ quantity, unit }) => quantity && `${amount(Number(quantity), 6)} ${unit}`,
                Rate: ({ rate }) => rate,
                Amount: (line) => money(line.amount, currency),
              }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
