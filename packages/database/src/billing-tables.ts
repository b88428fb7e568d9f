/** What is charged beside usage, and what has been billed. Amounts are in billionths. */
export interface BillingTables {
  /** The volumes and images that are billed. The ledger has each through `metered_ms`. */
  holdings: {
    id: string;
    org_id: string;
    kind: "volume" | "image";
    resource_id: string;
    name: string;
    bytes: number;
    since_ms: number;
    until_ms: number | null;
    metered_ms: number;
  };
  credits: {
    id: string;
    org_id: string;
    amount: string;
    note: string;
    granted_ms: number;
    expires_ms: number | null;
    withdrawn_ms: number | null;
  };
  /** How much of a credit had been used in all, at the end of each hour in which some was. */
  credit_uses: { org_id: string; credit_id: string; at_ms: number; used: string };
  /** How far an organization's `credit_uses` and `invoices` have been written. */
  books: { org_id: string; settled_ms: number; invoiced_ms: number };
  invoices: { org_id: string; month: string; body: string };
  stripe_periods: {
    id: string;
    org_id: string;
    customer: string;
    from_ms: number;
    to_ms: number;
    cost: string;
    state: "pending" | "sent" | "refused" | "unknown" | "dismissed";
    /** When it was first sent with no clear answer. */
    in_doubt_ms: number | null;
    due_ms: number;
    error: string | null;
  };
}
