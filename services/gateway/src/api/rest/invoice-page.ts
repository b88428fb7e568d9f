import type { Invoice } from "@kilnbox/ledger";
import { html } from "hono/html";

export const INVOICE_HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'",
};

type Html = ReturnType<typeof html>;

const quantityOf = ({ quantity, unit }: Invoice["lines"][number]): string =>
  quantity ? `${Number(quantity).toLocaleString("en", { maximumFractionDigits: 6 })} ${unit}` : "";

/** `html` escapes every value. */
export function invoicePage(invoice: Invoice, issuer: string, label: string | undefined): Html {
  const { month, orgName, orgId, currency, lines, final } = invoice;
  const row = (line: Invoice["lines"][number]): Html => {
    const whose =
      line.labelValue === undefined ? "" : line.labelValue === null ? `No ${label}` : `${label}: ${line.labelValue}`;
    return html`<tr><td>${line.description} <small>${whose}</small></td><td>${quantityOf(line)}</td><td>${line.rate}</td><td>${line.amount}</td></tr>`;
  };
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Invoice ${month} for ${orgName}</title>
<style>
  body { font: 15px/1.5 system-ui, sans-serif; max-width: 48rem; margin: 3rem auto; padding: 0 1rem; color: #1c1917 }
  table { width: 100%; border-collapse: collapse; margin-top: 2rem; font-variant-numeric: tabular-nums }
  th, td { padding: .4rem .5rem; text-align: right; border-bottom: 1px solid #d6d3d1 }
  thead th:first-child, tbody td:first-child { text-align: left; overflow-wrap: anywhere }
  tfoot th, tfoot td { border: 0; font-weight: normal }
  tfoot tr:last-child * { font-weight: bold }
  small, p { color: #57534e }
  tr { break-inside: avoid }
</style>
<h1>${final ? "Invoice" : "Draft invoice"} for ${month}</h1>
<p>From ${issuer} to ${orgName}<br>Reference ${orgId}-${month}<br>${final ? "The month is by UTC." : "The month isn't complete, so these amounts will change."}</p>
<table>
<thead><tr><th>Item</th><th>Quantity</th><th>Rate</th><th>Amount, ${currency}</th></tr></thead>
<tbody>${lines.map(row)}</tbody>
<tfoot>
<tr><th colspan="3">Before credit</th><td>${invoice.subtotal}</td></tr>
<tr><th colspan="3">Paid by credit</th><td>${invoice.credits}</td></tr>
<tr><th colspan="3">Total, ${currency}</th><td>${invoice.total}</td></tr>
</tfoot>
</table>
</html>`;
}
