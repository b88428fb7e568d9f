// The console in Chromium. With SCREENSHOTS set to a folder, a picture of every page is left there.
import { readFileSync } from "node:fs";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { installScripted } from "../support/agents.ts";
import { Cluster, PORTS } from "../support/cluster.ts";
import { faultsOf, launchBrowser, newPage, startProvider } from "../support/console.ts";
import { onHost, quote } from "../support/host.ts";
import { FULL } from "../support/scale.ts";
import { sh } from "../support/shell.ts";
import { NAMESERVER } from "../support/world.ts";

const URL = `http://127.0.0.1:${PORTS[1]}`;
const HOME = `${URL}/console/o/default`;
const SCRIPT = `<img src=x onerror="top.hacked=1"><script>top.hacked=1</script>`;
let [cluster, provider, browser] = [];

beforeAll(async () => {
  provider = await startProvider(URL);
  const groups = "readers=default:viewer,devs=default:developer,ops=operator";
  const flags = `--pool shared=0,dedicated=0,hardened=0 --acceleration emulated --nameserver ${NAMESERVER} --tcp-ports 21200-21201`;
  cluster = await Cluster.start(
    `${flags} --oidc-issuer ${provider.issuer} --oidc-client-id console --oidc-group ${groups}`,
    {
      env: `KILNBOX_OIDC_CLIENT_SECRET=${quote(provider.secret)}`,
    },
  );
  browser = await launchBrowser();
});
afterEach(async () => {
  for (const state of ["running", "paused"]) await Sandbox.killAll({ ...cluster.connection, state });
});
afterAll(async () => {
  await browser?.close();
  provider.close();
  await cluster.purge();
});

const create = (settings) => cluster.create({ isolation: "shared", ...settings });
const stateOf = async (box) => (await box.refresh()).state;

async function signedIn(options) {
  const page = await newPage(browser, options);
  await page.goto((await cluster.admin.consoleLink()).url);
  await page.see("Admin key");
  return page;
}

async function bySso(login, path = "/console") {
  const page = await newPage(browser);
  await page.goto(URL + path);
  await page.follow("Continue with single sign-on");
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await page.press("Sign-in");
  await page.press("Continue");
  return page;
}

test("a new user follows `kilnbox console` to a terminal, on under 300 KB of script, and the link works once", async () => {
  expect(await cluster.kilnbox("up --detach", "2>&1")).toContain(`${URL}/console`);
  const [link, page, scripts] = [await cluster.kilnbox("console"), await newPage(browser), []];
  page.on("requestfinished", (request) => request.resourceType() === "script" && scripts.push(request.sizes()));
  page.on("request", (request) => expect(request.url()).toMatch(/^(http:\/\/127\.0\.0\.1|data):/));
  await page.goto(link);
  await page.see("MicroVMs are emulated here");
  for (const [language, text] of [
    ["Python", "from kilnbox import"],
    ["curl", "curl -X POST"],
    ["TypeScript", "@kilnbox/sdk"],
  ]) {
    await page.follow(language);
    await page.see(text);
  }
  const bytes = (await Promise.all(scripts)).reduce((sum, { responseBodySize }) => sum + responseBodySize, 0);
  expect([bytes > 50_000, bytes < 300_000], String(bytes)).toEqual([true, true]);

  await page.press("Start a sandbox");
  await page.press("New terminal");
  await page.locator(".xterm-rows", { hasText: /[#$]/ }).waitFor();
  await page.keyboard.type("echo $((6 * 7))é\n");
  await page.see("42é");
  await page.reload();
  await page.see("42é");

  const second = await newPage(browser);
  await second.goto(link);
  await second.see("This link has been used");
});

test("the list is live, filters, acts on what is selected, and keeps few of 10,000 rows on the page", async () => {
  const page = await signedIn();
  await page.submit("New sandbox", { Name: "red", Isolation: "shared", Labels: "team=a" });
  await page.follow("Sandboxes");
  await page.row("red").waitFor();
  const [blue, green] = [await create({ name: "blue", metadata: { team: "a" } }), await create({ name: "green" })];
  await page.see("3 sandboxes");
  await page.getByLabel("Select all").check();
  await page.getByLabel("Search").fill("team=a");
  await page.see("2 selected");
  await page.press("Pause");
  await page.row("blue").getByText("paused").waitFor();
  await page.submit("Delete");
  expect([await stateOf(blue), await stateOf(green)]).toEqual(["killed", "running"]);

  const items = Array.from({ length: 10_000 }, (_, n) => ({ ...green.info, id: `s${n}`, name: `box-${n}` }));
  await page.route("**/v1/sandboxes?*", (route) => route.fulfill({ json: { items, nextCursor: null } }));
  await page.goto(`${HOME}/sandboxes`);
  await page.see("10,000 sandboxes");
  await page.locator(".long").evaluate((table) => table.scrollTo(0, 1e6));
  await page.see("box-9999");
  expect(await page.getByRole("row").count()).toBeLessThan(100);
});

test("files are edited, uploaded and downloaded, and keep their line ends", async () => {
  const [box, page] = [await create(), await signedIn()];
  await box.files.write("/work/note.txt", "\ufeffone\r\ntwo");
  await box.files.write("/work/latin1.txt", Buffer.from("caf\xe9", "latin1"));
  await page.goto(`${HOME}/sandboxes/${box.id}/files?folder=/work`);
  await page
    .locator("[type=file]")
    .setInputFiles({ name: "a b.bin", mimeType: "text/html", buffer: Buffer.from([0, 255]) });
  const [download] = await Promise.all([page.waitForEvent("download"), page.press("Download", page.row("a b.bin"))]);
  expect([download.suggestedFilename(), ...readFileSync(await download.path())]).toEqual(["a b.bin", 0, 255]);
  await page.submit("Delete", {}, page.row("a b.bin"));
  await page.follow("latin1.txt");
  await page.see("isn't text in UTF-8");
  await page.goBack();
  await page.follow("note.txt");
  await page.getByLabel("File content").press("Control+End");
  await page.keyboard.type("\nthree");
  await page.keyboard.press("Control+s");
  await page.see(/^Saved$/);
  expect(Buffer.from(await box.files.readBytes("/work/note.txt")).toString()).toBe("\ufeffone\r\ntwo\r\nthree");
  expect(await sh(box, "ls /work")).toBe("latin1.txt\nnote.txt");
});

test("a sandbox is forked, snapshotted, resized, recovered and deleted", async () => {
  const [box, page] = [await create({ name: "parent" }), await signedIn()];
  await page.goto(`${HOME}/sandboxes/${box.id}`);
  await page.submit("Fork", { Copies: "2" });
  await page.submit("Snapshot", { Name: "saved" });
  await page.see("saved");
  await expect.poll(() => page.locator(".tree ul > li").count()).toBe(3);
  await page.submit("Resize", { vCPUs: "0.5" });
  await page.see("0.5 vCPU");
  await page.follow("Overview");
  await onHost(`kill -KILL ${(await cluster.slotOf(box)).pids[0]}`);
  await page.see("Why it failed");
  await page.press("Recover");
  await page.follow("Events");
  await page.see("sandbox.recovered");
  await page.press("Delete");
  await page.keyboard.press("Escape");
  expect(await stateOf(box)).toBe("running");
  await page.submit("Delete");
  expect(await stateOf(box)).toBe("killed");
});

test("looking neither keeps a sandbox awake nor wakes it", async () => {
  const [box, page] = [await create(), await signedIn()];
  const { id } = await box.pty.create({ command: "while sleep 0.2; do echo tick; done" });
  const tabs = [
    `terminal?id=${id}`,
    "files",
    "processes",
    "network",
    "agents",
    "desktop",
    "cells",
    "family",
    "events",
    "",
  ];
  const others = await Promise.all([1, 2, 3].map(() => page.context().newPage()));
  for (const [n, each] of [page, ...others].entries()) await each.goto(`${HOME}/sandboxes/${box.id}/${tabs[n]}`);
  await page.see("tick");
  await box.update({ lifecycle: { idleTimeoutMs: 6000 } });
  await page.see("Looking at it doesn't wake it");
  for (const each of others) await each.close();
  for (const tab of tabs) {
    await page.goto(`${HOME}/sandboxes/${box.id}/${tab}`);
    await page.see(/^paused$/);
    await page.getByText("Loading…").waitFor({ state: "detached" });
  }
  const passive = await cluster.api("GET", `/v1/sandboxes/${box.id}/processes`, {
    headers: { "kilnbox-passive": "true" },
  });
  expect([passive.json.code, await stateOf(box)]).toEqual(["paused", "paused"]);
});

test("what a sandbox wrote never runs as script, and its pages can neither read nor use a session", async () => {
  const [box, page] = [await create({ image: "code-interpreter", metadata: { note: SCRIPT } }), await signedIn()];
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" onload="top.hacked=1" width="9" height="9"><script>top.hacked=1</script></svg>`;
  const name = `<img src=x onerror="top.hacked=1">`;
  await box.files.write(`/w/${name}`, SCRIPT);
  const { id } = await box.commands.start(`echo ${quote(SCRIPT)}`);
  const base = `${HOME}/sandboxes/${box.id}`;
  for (const url of [
    `${HOME}/sandboxes`,
    base,
    `${base}/files?folder=/w`,
    `${base}/files?file=/w/${encodeURIComponent(name)}`,
    `${base}/processes?id=${id}`,
  ]) {
    await page.goto(url);
    await page.see(name);
    expect(await page.evaluate("window.hacked")).toBe(undefined);
  }
  await page.follow("Cells");
  await page
    .getByLabel("Code")
    .fill(
      `from IPython.display import *\nimport matplotlib.pyplot as plt\ndisplay(HTML('''<b>shown</b>${SCRIPT}'''), SVG('''${svg}'''))\nplt.plot([1, 4, 2]); plt.show()`,
    );
  await page.press("Run");
  await page.frameLocator("iframe").getByText("shown").waitFor();
  await expect
    .poll(() => page.locator("img.result").evaluateAll((all) => all.map((each) => each.naturalWidth > 0)))
    .toEqual([true, true]);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/plot.png`, fullPage: true });
  // Even if a bug let markup in, or pointed a script at a sandbox's file on this same origin.
  await box.files.write("/w/x.js", "top.hacked = 1");
  await page.evaluate(
    async ([html, src]) => {
      document.body.insertAdjacentHTML("beforeend", html);
      await new Promise((done) =>
        document.body.append(Object.assign(document.createElement("script"), { src, onload: done, onerror: done })),
      );
    },
    [SCRIPT, `${box.controlUrl}/files?path=/w/x.js`],
  );
  expect(await page.evaluate("[window.hacked, document.cookie]")).toEqual([undefined, ""]);

  await box.files.write("/w/index.html", `<iframe src="${URL}/console/"></iframe>`);
  await box.commands.start("python3 -m http.server 8000 -d /w");
  await page.follow("Network");
  await page.press("Preview", page.row("8000"));
  const [preview] = await Promise.all([page.context().waitForEvent("page"), page.follow("Open it")]);
  await preview.waitForLoadState();
  expect(await preview.evaluate("[opener, document.cookie, localStorage.length]")).toEqual([null, "", 0]);
  expect(preview.frames()[1].url()).toMatch(/^chrome-error:/);
  // A raw TCP address is on the console's own host, so browsers send it the cookie. That alone opens nothing.
  await preview.goto(`http://127.0.0.1:${(await box.tcpAddress(8000)).port}/`);
  await preview.evaluate(
    (url) => fetch(`${url}/v1/sandboxes`, { method: "POST", mode: "no-cors", credentials: "include" }),
    URL,
  );
  expect([await preview.evaluate("localStorage.length"), (await Sandbox.list(cluster.connection)).length]).toEqual([
    0, 1,
  ]);
  const { value } = (await page.context().cookies(URL)).find((each) => each.name === "kilnbox_session");
  const token = await page.evaluate(`localStorage["kilnbox.token"]`);
  const statusWith = async (secret, cookie) =>
    (
      await cluster.api("GET", "/v1/sandboxes", {
        key: `session.${secret}.default`,
        headers: { cookie: `kilnbox_session=${cookie}` },
      })
    ).status;
  expect([await statusWith(value, value), await statusWith(token, token), await statusWith(token, value)]).toEqual([
    401, 401, 200,
  ]);
  // Nor can it swap the session for one of its own unnoticed.
  await page.goto((await cluster.account.consoleLink()).url);
  await page.see("Switch account?");
});

test("single sign-on gives each group its role, the audit log names the person, and a session can be revoked", async () => {
  await (await bySso("eve+others")).see("None of your groups has a role");
  const viewer = await bySso("vera+readers", "/console/o/default/keys");
  await viewer.see("Your role lacks the scope keys:write");
  await viewer.goto(`${URL}/console/operator/nodes`);
  await viewer.see("This is for the cluster's operator");

  const developer = await bySso("dev+readers+devs");
  await developer.submit("New sandbox", { Name: "devs", Isolation: "shared" });
  await viewer.follow("Sandboxes");
  await viewer.follow("devs");
  await viewer.follow("Files");
  await viewer.see("You don't have access");
  expect(await viewer.getByRole("button", { name: "Delete" }).count()).toBe(0);

  const operator = await bySso("olga+ops");
  await operator.follow("Audit log");
  await operator.row("dev@example.test").getByText("createSandbox").waitFor();
  await operator.follow("Sessions");
  await operator.submit("Revoke", {}, operator.row("dev@example.test"));
  await developer.see("Sign in to Kilnbox");
  await viewer.press("Sign out");
  await viewer.see("Sign in to Kilnbox");
  await viewer.goto(`${URL}/console/oidc/callback?code=stolen&state=x`);
  await viewer.see("began in another browser");
});

test("an organization and its operator do their jobs, and the console outlasts a gateway's restart", async () => {
  const page = await signedIn();
  await page.follow("Organizations");
  await page.submit("New organization", { Name: "acme", Currency: "eur" });
  await page.submit("New plan", { Name: "pro", "Monthly fee": "49" });
  await page.submit("Grant credit", { Amount: "25" });
  await page.see("€25.00 is left");
  await page.submit("Edit limits", { Sandboxes: "7" });
  await page.see("0 of 7");
  await page.follow("Pools");
  await page.submit("Set a pool", { Isolation: "shared", "At least, on each node": "1" });
  await page.see("1 of 1");
  await page.submit("Delete");
  await page.follow("Nodes");
  await page.submit("Drain");
  await page.press("Stop draining");

  await page.getByLabel("Organization", { exact: true }).selectOption("acme");
  await page.follow("API keys");
  await page.submit("New key", { Name: "ci", Access: "Everything" });
  const theirs = await newPage(browser);
  await theirs.goto(`${URL}/console`);
  await theirs.getByLabel("API key or admin key").fill(await page.getByRole("dialog").locator("pre").innerText());
  await theirs.keyboard.press("Enter");
  await page.press("Close");
  await theirs.follow("Secrets");
  await theirs.submit("New secret", { Name: "model", Value: "Bearer x", Hosts: "api.test" });
  await theirs.row("api.test").waitFor();
  await theirs.follow("Limits");
  await theirs.submit("New limit", { Label: "team", Sandboxes: "2" });
  await theirs.see("team=each value");
  await theirs.follow("Billing");
  await theirs.follow(new Date().toISOString().slice(0, 7));
  const [download] = await Promise.all([theirs.waitForEvent("download"), theirs.press("Download CSV")]);
  expect(readFileSync(await download.path(), "utf8")).toContain("Monthly fee (pro)");
  await theirs.goto(`${HOME}/sandboxes`);
  await theirs.see("You aren't a member");
  await page.submit("Revoke");
  await theirs.see("Sign in to Kilnbox");

  await page.goto(`${HOME}/sandboxes`);
  await page.see("Start your first sandbox");
  await cluster.kill("gateway");
  await expect.poll(() => create({ name: "afterwards" }).catch(() => undefined)).toBeTruthy();
  await page.row("afterwards").waitFor();
});

test("every page shows its content, with no serious fault for axe, in light and in dark at a phone's width", async () => {
  await cluster.admin.createPlan("default", {
    name: "pro",
    rates: { sandboxHour: "90", cpuHour: "0.02" },
    monthlyFee: "49",
  });
  await cluster.admin.grantCredit("default", { amount: "10", note: "Welcome" });
  await cluster.account.createWebhook({ url: "https://api.test/events" });
  await cluster.volumes.create({ name: "datasets", sizeGb: 1 });
  const [box, page] = [
    await create({ name: "api-tests", metadata: { team: "evals" }, egress: { allow: ["a.test"] } }),
    await signedIn(),
  ];
  await Promise.all([
    installScripted(box),
    box.commands.start("python3 -m http.server 8000"),
    box.commands.run("curl -s http://other.test"),
  ]);
  await box.snapshot({ name: "prepared" });
  await box.pty.create();
  await page.goto(`${HOME}/sandboxes/${box.id}/agents`);
  await page.submit("New session");
  await page.submit("Send a prompt", { Prompt: "ask edit" });
  await page.press("Allow");
  await page.see("Finished.");
  const conversation = page.url();
  await page.follow("Images");
  await page.submit("Build", {
    Name: "tools",
    Dockerfile: `FROM kilnbox.local/base\nRUN echo '${SCRIPT}' built-$((6 * 7))`,
  });
  // The builder is an emulated microVM.
  await page.getByText("built-42").first().waitFor({ timeout: 180_000 });

  const inside = {
    "": "Memory",
    terminal: /root@/,
    "files?folder=/etc": "passwd",
    "files?file=/etc/passwd": "root:x",
    processes: "http.server",
    cells: "Ctrl-Enter",
    network: "other.test",
    desktop: "has no screen",
    agents: "scripted",
    family: "prepared",
    events: "sandbox.created",
  };
  const month = new Date().toISOString().slice(0, 7);
  const own = {
    sandboxes: "api-tests",
    snapshots: "prepared",
    images: "tools",
    volumes: "datasets",
    secrets: "no secrets",
    "usage?label=team": "evals",
    billing: "Welcome",
    [`billing/${month}`]: "Running time",
    limits: "No label",
    keys: "bootstrap",
    webhooks: "api.test",
    audit: "createSandbox",
  };
  const operators = {
    nodes: "emulated on 1 node",
    pools: "no pools",
    organizations: "By invoice",
    "organizations/default": "Welcome",
    sessions: "127.0.0.1",
  };
  const under = (base, views) => Object.entries(views).map(([path, text]) => [`${base}/${path}`, text]);
  const views = [
    ...under(`${HOME}/sandboxes/${box.id}`, inside),
    [conversation, "Finished."],
    ...under(HOME, own),
    ...under(`${URL}/console/operator`, operators),
    [page.url(), /^succeeded$/],
  ];
  for (const [n, [url, text]] of views.entries()) {
    await page.evaluate((next) => history.pushState(null, "", next), url);
    await page.getByRole("main").getByText(text).first().waitFor();
    await page.getByText("Loading…").first().waitFor({ state: "detached" });
    const looks = [
      ["dark", 390],
      ["light", 1280],
    ];
    for (const [colorScheme, width] of process.env.SCREENSHOTS || FULL ? looks : [looks[n % 2]]) {
      await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 800 })]);
      expect.soft(await faultsOf(page), `${url} in ${colorScheme}`).toEqual([]);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${colorScheme}-${String(n).padStart(2, "0")}.png` });
    }
  }
  await page.follow("Sandboxes");
  await page.getByRole("button", { name: "New sandbox" }).press("Enter");
  expect([await page.evaluate("document.activeElement.name"), await faultsOf(page)]).toEqual(["name", []]);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/dialog.png` });
});
