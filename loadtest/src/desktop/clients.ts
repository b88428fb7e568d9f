import { createRequire } from "node:module";
import type { BrowserType } from "playwright-core";

/** The part of `@e2b/desktop`'s sandbox that is measured. */
export interface E2bDesktop {
  sandboxId: string;
  leftClick(x: number, y: number): Promise<void>;
  screenshot(): Promise<Uint8Array>;
}

export interface DesktopClients {
  chromium: BrowserType;
  e2b: { Sandbox: { connect(id: string, options: Record<string, string>): Promise<E2bDesktop> } };
}

/** They are large, so set-up fetches them for this benchmark alone. */
export function loadClients(dir: string): DesktopClients {
  const load = createRequire(`${dir}/`);
  return { chromium: load("playwright-core").chromium, e2b: load("@e2b/desktop") };
}
