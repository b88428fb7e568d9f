import type { ComponentType } from "react";
import { onDemand } from "./on-demand.ts";
import { Sandboxes } from "./sandbox/list.tsx";

export interface PageEntry {
  /** Its link's text. A page without one is reached from another. */
  name?: string;
  path: string;
  Page: ComponentType;
}

export const WORK: PageEntry[] = [
  { name: "Sandboxes", path: "sandboxes", Page: Sandboxes },
  { path: "sandboxes/:id/:tab?", Page: onDemand(() => import("./sandbox/page.tsx"), "SandboxPage") },
  {
    name: "Snapshots",
    path: "snapshots",
    Page: onDemand(() => import("./organization/snapshots.tsx"), "SnapshotsPage"),
  },
  { name: "Images", path: "images", Page: onDemand(() => import("./organization/images.tsx"), "ImagesPage") },
  { path: "images/builds/:id", Page: onDemand(() => import("./organization/images.tsx"), "BuildPage") },
  { name: "Volumes", path: "volumes", Page: onDemand(() => import("./organization/volumes.tsx"), "VolumesPage") },
  { name: "Secrets", path: "secrets", Page: onDemand(() => import("./organization/secrets.tsx"), "SecretsPage") },
];

export const ACCOUNT: PageEntry[] = [
  { name: "Usage", path: "usage", Page: onDemand(() => import("./organization/usage.tsx"), "UsagePage") },
  { name: "Billing", path: "billing", Page: onDemand(() => import("./organization/billing.tsx"), "BillingPage") },
  { path: "billing/:month", Page: onDemand(() => import("./organization/billing.tsx"), "InvoicePage") },
  { name: "Limits", path: "limits", Page: onDemand(() => import("./organization/limits.tsx"), "LimitsPage") },
  { name: "API keys", path: "keys", Page: onDemand(() => import("./organization/keys.tsx"), "KeysPage") },
  { name: "Webhooks", path: "webhooks", Page: onDemand(() => import("./organization/webhooks.tsx"), "WebhooksPage") },
  { name: "Audit log", path: "audit", Page: onDemand(() => import("./organization/audit.tsx"), "AuditPage") },
];

export const OPERATOR: PageEntry[] = [
  { name: "Nodes", path: "nodes", Page: onDemand(() => import("./operator/nodes.tsx"), "NodesPage") },
  { name: "Pools", path: "pools", Page: onDemand(() => import("./operator/pools.tsx"), "PoolsPage") },
  {
    name: "Organizations",
    path: "organizations",
    Page: onDemand(() => import("./operator/organizations.tsx"), "OrganizationsPage"),
  },
  { path: "organizations/:id", Page: onDemand(() => import("./operator/organization.tsx"), "OrganizationPage") },
  { name: "Sessions", path: "sessions", Page: onDemand(() => import("./operator/sessions.tsx"), "SessionsPage") },
];
