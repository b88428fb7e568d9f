import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import Provider from "oidc-provider";
import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { onHost } from "./host.ts";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** A real OpenID provider. Any password works, and a login such as `ada+ops+dev` is ada, in the groups ops and dev. */
export async function startProvider(consoleUrl) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://localhost:${server.address().port}`;
  const client = {
    client_id: "console",
    client_secret: "s3 cr:et",
    redirect_uris: [`${consoleUrl}/console/oidc/callback`],
  };
  const provider = new Provider(issuer, {
    clients: [client],
    cookies: { keys: ["test"] },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    claims: { email: ["email"], profile: ["groups"] },
    findAccount(_, sub) {
      const [name, ...groups] = sub.split("+");
      return { accountId: sub, claims: () => ({ sub, email: `${name}@example.test`, groups }) };
    },
  });
  server.on("request", provider.callback());
  return { issuer, secret: client.client_secret, close: () => server.close() };
}

export const launchBrowser = async () =>
  chromium.launch({
    executablePath: await onHost("type -P chromium"),
    // The provider's own pages ask for a font elsewhere.
    args: ["--host-resolver-rules=MAP *.com ~NOTFOUND"],
  });

/** A page in a browser profile of its own. The test fails if a script there throws. */
export async function newPage(browser, options) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const [page, errors] = [await context.newPage(), []];
  context.setDefaultTimeout(40_000);
  page.on("pageerror", (error) => errors.push(error.stack));
  onTestFinished(async ({ task }) => {
    if (task.result.state === "fail") console.error(page.url(), await page.locator("body").innerText());
    await context.close();
    expect(errors).toEqual([]);
  });
  const dialog = page.getByRole("dialog");
  return Object.assign(page, {
    see: (text) => page.getByText(text).first().waitFor(),
    follow: (name) => page.getByRole("link", { name, exact: true }).first().click(),
    press: (name, within = page) => within.getByRole("button", { name, exact: true }).first().click(),
    row: (text) => page.getByRole("row").filter({ hasText: text }),
    /** Presses a button, fills in the dialog that opens, and confirms it. */
    async submit(name, fields = {}, within = page) {
      await page.press(name, within);
      for (const [label, value] of Object.entries(fields)) {
        const field = dialog.getByLabel(label, { exact: true });
        if (value === true) await field.check();
        else
          await ((await field.evaluate((each) => each.tagName)) === "SELECT"
            ? field.selectOption(value)
            : field.fill(value));
      }
      await dialog.locator("[type=submit]").click();
      await dialog.locator("[type=submit]").waitFor({ state: "detached" });
    },
  });
}

/** What axe finds serious, and whether the page is wider than its window. */
export async function faultsOf(page) {
  if (!(await page.evaluate("window.axe !== undefined"))) await page.evaluate(AXE);
  return page.evaluate(async () => {
    const { violations } = await axe.run({ iframes: false, resultTypes: ["violations"] });
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const faults = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    return document.documentElement.scrollWidth > innerWidth ? [...faults, "It scrolls sideways"] : faults;
  });
}
