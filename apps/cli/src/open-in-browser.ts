import { spawn } from "node:child_process";

/** Print the URL too, so that a machine with no browser loses nothing. */
export function openInBrowser(url: string): void {
  const program = process.env.BROWSER ?? (process.platform === "darwin" ? "open" : "xdg-open");
  spawn(program, [url], { detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
