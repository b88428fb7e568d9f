import { Agents } from "./agents.ts";
import { type CodeOptions, type CodeResult, Contexts, runCode } from "./code.ts";
import { Commands } from "./commands.ts";
import { Desktop } from "./desktop.ts";
import { Files } from "./files.ts";
import { Git } from "./git.ts";
import type { Http } from "./http.ts";
import { Ports } from "./ports.ts";
import { Terminals } from "./terminals.ts";

/** All that can be done inside one sandbox, which is all that a control URL allows. */
export class Workspace {
  readonly id: string;
  readonly commands: Commands;
  readonly pty: Terminals;
  readonly files: Files;
  readonly contexts: Contexts;
  readonly git: Git;
  readonly ports: Ports;
  readonly desktop: Desktop;
  readonly agents: Agents;
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, path: string, id: string) {
    this.id = id;
    this.commands = new Commands(http, path);
    this.pty = new Terminals(this.commands);
    this.files = new Files(http, path);
    this.contexts = new Contexts(http, path);
    this.git = new Git(http, path);
    this.ports = new Ports(http, path);
    this.desktop = new Desktop(http, path);
    this.agents = new Agents(http, path);
    this.#http = http;
    this.#path = path;
  }

  /**
   * Runs a cell as a notebook would: variables and imports last from one call to the next. An exception in the code is a
   * result, not an error.
   *
   * @example const { results, error } = await box.runCode("x = 21\nx * 2");
   */
  runCode(code: string, options: CodeOptions = {}): Promise<CodeResult> {
    return runCode(this.#http, this.#path, code, options);
  }

  /**
   * Where to open a WebSocket that carries one SSH connection, which needs no further sign-in.
   *
   * @example const { url, headers } = box.sshSocket();
   */
  sshSocket(): { url: string; headers: Record<string, string> } {
    return this.#http.socket(`${this.#path}/ssh/socket`);
  }
}
