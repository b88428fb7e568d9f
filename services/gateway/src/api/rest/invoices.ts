import { z } from "@hono/zod-openapi";
import { Name, page } from "@kilnbox/api-schema/common";
import { ServiceError } from "@kilnbox/errors";
import { Invoice, invoiceCsv } from "@kilnbox/ledger";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";
import { INVOICE_HEADERS, invoicePage } from "./invoice-page.ts";

const Split = z.strictObject({
  label: Name.optional().meta({ description: "Split the usage by this label's values." }),
});

function monthIn(text: string): number {
  if (/^2\d{3}-(0[1-9]|1[0-2])$/.test(text)) return Date.parse(`${text}-01`);
  throw new ServiceError("invalid_request", "Give a month as YYYY-MM, such as 2030-01.");
}

export function invoiceRoutes(
  routes: Routes,
  { ledger: { invoices }, settings }: Pick<Services, "ledger" | "settings">,
): void {
  const common = { scope: "usage:read", method: "get", status: 200 } as const;

  routes.account(
    {
      ...common,
      id: "listInvoices",
      path: "/invoices",
      summary: "List invoices, newest first",
      description: "A past month with no lines is left out.",
      answer: page(Invoice),
    },
    async ({ org }) => ({ items: await invoices.list(org), nextCursor: null }),
  );

  routes.account(
    {
      ...common,
      id: "getInvoice",
      path: "/invoices/{month}",
      summary: "Read a month's invoice",
      description: "`{month}` is written as YYYY-MM.",
      query: Split,
      answer: Invoice,
    },
    async ({ org }, { param, query }) => invoices.get(org, monthIn(param("month")), query),
  );

  routes.account(
    {
      ...common,
      id: "exportInvoice",
      audited: true,
      path: "/invoices/{month}/export",
      summary: "Get a month's invoice as CSV, or as a page to print",
      query: Split.extend({ format: z.enum(["csv", "html"]).default("csv") }),
      streams: "*/*",
    },
    async ({ org }, { param, query: { format, label }, http }) => {
      const invoice = await invoices.get(org, monthIn(param("month")), { label });
      if (format === "csv") return http.body(invoiceCsv(invoice), 200, { "content-type": "text/csv; charset=utf-8" });
      return http.body(String(await invoicePage(invoice, settings.operatorName, label)), 200, INVOICE_HEADERS);
    },
  );
}
