import { request } from "node:http";
import type { SandboxInfo, SandboxSettings } from "@kilnbox/sdk";
import { check } from "./load/steps.ts";

/** The HTTP API by node:http. `fetch`, which the SDK uses, takes about as long over a request as Kilnbox does. */
export class PlainApi {
  readonly #where: { hostname: string; port: string; headers: Record<string, string> };

  constructor({ url, apiKey }: { url: string; apiKey: string }) {
    const { hostname, port } = new URL(url);
    this.#where = { hostname, port, headers: { authorization: `Bearer ${apiKey}` } };
  }

  /** Throws unless it is of that tier, and started in that way. */
  async create(settings: SandboxSettings, start?: string): Promise<string> {
    const info: SandboxInfo = JSON.parse(await this.#ask("POST", "", settings));
    check("A create", `${info.isolation} ${info.start}`, `${settings.isolation} ${start ?? info.start}`);
    return info.id;
  }

  async run(id: string, argv = ["/bin/true"], wanted: string | RegExp = ""): Promise<void> {
    const { exitCode, stdout } = JSON.parse(await this.#ask("POST", `/${id}/exec`, { argv }));
    check(argv.join(" "), exitCode === 0 ? stdout.trim() : `exit code ${exitCode}`, wanted);
  }

  delete(id: string): Promise<unknown> {
    return this.#ask("DELETE", `/${id}`);
  }

  #ask(method: string, path: string, body?: object): Promise<string> {
    return new Promise((resolve, reject) => {
      const asking = request({ ...this.#where, method, path: `/v1/sandboxes${path}` }, (answer) => {
        let text = "";
        answer.on("data", (chunk) => (text += chunk)).on("error", reject);
        answer.on("end", () => ((answer.statusCode ?? 500) < 300 ? resolve(text) : reject(new Error(text))));
      });
      asking.on("error", reject).end(body && JSON.stringify(body));
    });
  }
}
