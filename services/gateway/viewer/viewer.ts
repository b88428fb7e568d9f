/*! This page includes noVNC, which is copyright the noVNC authors and under the Mozilla Public License 2.0: https://novnc.com */
import RFB from "@novnc/novnc";

const RETRY_MS = 1000;
const ENDED = ["killed", "failed"];

interface View {
  sandboxId: string;
  state: string;
  viewOnly: boolean;
}

const element = <Kind extends HTMLElement>(id: string): Kind => document.getElementById(id) as Kind;
const clipboard = element<HTMLTextAreaElement>("clipboard");
const address = location.origin + location.pathname;

function show(status: string, notice = "", { canWake = false } = {}): void {
  element("status").textContent = status;
  element("notice-text").textContent = notice;
  element("notice").hidden = !notice;
  element("wake").hidden = !canWake;
}

/** Gives a string if the URL is of no more use, and nothing if it is worth asking again. */
async function readView(): Promise<View | string | undefined> {
  try {
    const response = await fetch(`${address}/state`, { cache: "no-store" });
    const body = await response.json();
    return response.ok ? body : [401, 403, 404].includes(response.status) ? body.detail : undefined;
  } catch {
    return undefined;
  }
}

/** Gives once the connection has ended. */
function connect({ viewOnly }: View, wake: boolean): Promise<void> {
  const rfb = new RFB(element("screen"), `${address.replace(/^http/, "ws")}/socket?wake=${wake}`);
  Object.assign(rfb, { viewOnly, scaleViewport: true, background: "none" });
  rfb.addEventListener("connect", () => {
    show(viewOnly ? "View only" : "Connected");
    rfb.focus();
  });
  rfb.addEventListener("clipboard", (event) => {
    clipboard.value = (event as CustomEvent<{ text: string }>).detail.text;
    // A browser may refuse. The text is in the panel in any case.
    navigator.clipboard?.writeText(clipboard.value).catch(() => {});
  });
  clipboard.oninput = () => rfb.clipboardPasteFrom(clipboard.value);
  return new Promise((ended) => rfb.addEventListener("disconnect", () => ended()));
}

// Opening the page wakes a paused sandbox. Reconnecting doesn't, or the sandbox could never be paused while a page is open.
let wake = true;
element("wake").onclick = () => {
  wake = true;
  show("Waking");
};

for (;;) {
  const view = await readView();
  if (typeof view === "string" || ENDED.includes(view?.state ?? "")) {
    show("Disconnected", typeof view === "string" ? view : "The sandbox has ended.");
    break;
  }
  if (view) {
    document.title = view.sandboxId;
    element("name").textContent = view.sandboxId;
    element("clipboard-button").hidden = view.viewOnly;
  }
  if (view && (view.state === "running" || (wake && !view.viewOnly))) {
    await connect(view, wake);
    wake = false;
    show("Reconnecting");
  } else if (view) show("Paused", "The sandbox is paused. The view returns when it runs.", { canWake: !view.viewOnly });
  else show("Reconnecting");
  await new Promise((next) => setTimeout(next, RETRY_MS));
}
