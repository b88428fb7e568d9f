import type { Credentials, Repository } from "@kilnbox/api-schema/git";
import type { StartRequest } from "@kilnbox/api-schema/process";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { type Exit, exec, signalProcess, startProcess, streamOutput } from "./commands.ts";
import CREDENTIALS_SCRIPT from "./git-credentials.sh?raw";
import type { Session } from "./session.ts";

/** git's last words are the ones that matter. */
const MAX_ERROR_CHARS = 4000;

/** Nothing may wait for a person. */
const UNATTENDED = { GIT_TERMINAL_PROMPT: "0", GIT_EDITOR: "true" };

/** git runs this with `sh -c`, and appends its own argument. */
const CREDENTIAL_HELPER = `!f() { ${CREDENTIALS_SCRIPT.replace(/^#.*\n/gm, "").trim()}; }; f`;

type Variables = Record<string, string>;

export interface GitCall {
  args: string[];
  config?: [key: string, value: string][];
  env?: Variables;
  stdin?: string;
  /** It changes nothing, so it is run afresh even when its request is a repeat. */
  reads?: true;
}

/** The real git, in the guest, for one request. */
export class Git {
  readonly #session: Session;
  readonly #repository: Repository;

  constructor(session: Session, repository: Repository) {
    this.#session = session;
    this.#repository = repository;
  }

  /** A clone has no working tree yet. */
  async run(
    { args, config = [], env, stdin = "", reads }: GitCall,
    inTree = true,
  ): Promise<{ stdout: string; stderr: string; omittedBytes: number }> {
    const { path, user, timeoutMs } = this.#repository;
    // Settings go by variable too, since arguments are there for any process to see.
    const settings = config.flatMap(([key, value], n) => [
      [`GIT_CONFIG_KEY_${n}`, key],
      [`GIT_CONFIG_VALUE_${n}`, value],
    ]);
    const variables = {
      ...UNATTENDED,
      ...env,
      ...(config.length > 0 && { GIT_CONFIG_COUNT: String(config.length) }),
      ...Object.fromEntries(settings),
    };
    const request: StartRequest = {
      argv: ["git", ...args],
      cwd: inTree ? path : undefined,
      user,
      timeoutMs,
      env: variables,
      stdin,
      encoding: "utf8",
    };
    const { caller } = this.#session;
    const result = await exec(
      { ...this.#session, caller: reads ? { ...caller, idempotencyKey: undefined } : caller },
      request,
    );
    const [stdout, stderr] = [result.stdout.toString(), result.stderr.toString()];
    if (result.exit.exitCode === 0) return { stdout, stderr, omittedBytes: result.omittedBytes };
    throw this.#failure(args[0], result.exit, stdout + stderr);
  }

  /** All that a command prints, as bytes, up to the limit for a patch. `name` is git's command, which `argv` leads to. */
  async readLarge(name: string, argv: string[]): Promise<Buffer> {
    const { path: cwd, user, timeoutMs } = this.#repository;
    const session = { ...this.#session, caller: { ...this.#session.caller, idempotencyKey: undefined } };
    const request = {
      argv,
      cwd,
      user,
      timeoutMs,
      env: UNATTENDED,
      stdin: "",
      encoding: "utf8",
      backpressure: true,
    } as const;
    const { id } = await startProcess(session, request);
    let [chunks, stderr]: [Buffer[], string] = [[], ""];
    for await (const event of streamOutput(session, id)) {
      if (event.type === "stdout") chunks.push(event.data);
      if (event.type === "stderr") stderr = (stderr + event.data).slice(-MAX_ERROR_CHARS);
      if (event.type === "gap" || event.offset > LIMITS.maxPatchBytes) break;
      if (event.type !== "end" || !event.process.exit) continue;
      if (event.process.exit.exitCode === 0) return Buffer.concat(chunks);
      throw this.#failure(name, event.process.exit, stderr);
    }
    await signalProcess(session, id, "SIGKILL");
    throw new ServiceError(
      "git_failed",
      `git ${name} printed more than ${LIMITS.maxPatchBytes / 2 ** 20} MiB. Name fewer files, or run it as a command with its output in a file.`,
    );
  }

  #failure(name: string | undefined, { exitCode, timedOut, oomKilled }: Exit, output: string): ServiceError {
    const how = timedOut
      ? `timed out after ${this.#repository.timeoutMs} ms`
      : oomKilled
        ? "ran out of memory"
        : `exited with ${exitCode}`;
    return new ServiceError("git_failed", `git ${name} ${how}: ${output.trim().slice(-MAX_ERROR_CHARS)}`);
  }

  async print(call: GitCall, inTree = true): Promise<{ output: string; omittedBytes: number }> {
    const { stdout, stderr, omittedBytes } = await this.run(call, inTree);
    return { output: stdout + stderr, omittedBytes };
  }

  /** For output that is parsed, and so must be whole. */
  async read(args: string[]): Promise<string> {
    const { stdout, omittedBytes } = await this.run({ args, reads: true });
    if (omittedBytes === 0) return stdout;
    throw new ServiceError(
      "git_failed",
      `git ${args[0]} printed more than 1 MiB. Ask for less, or run it as a command with its output in a file.`,
    );
  }

  async remoteAccess(
    remote: string,
    direction: "fetch" | "push",
    credentials: Credentials,
  ): Promise<Pick<GitCall, "config" | "env">> {
    if (!credentials.token) return {};
    const [url = ""] = (
      await this.read(["remote", "get-url", ...(direction === "push" ? ["--push"] : []), remote])
    ).split("\n");
    return accessTo(url, credentials);
  }
}

/**
 * Has git answer that URL's challenge, and no other's, from two variables. Other helpers are switched off, or one could
 * store the token, and so are hooks and the file monitor, which are the repository's own programs and would inherit it.
 */
export function accessTo(url: string, { token, username }: Credentials): Pick<GitCall, "config" | "env"> {
  if (!token) return {};
  if (!/^https?:\/\/[^*]+$/i.test(url))
    throw new ServiceError(
      "invalid_request",
      "A token works only with an http or https remote. Leave it out for others.",
    );
  return {
    env: { KILNBOX_GIT_USERNAME: username, KILNBOX_GIT_TOKEN: token },
    config: [
      ["credential.helper", ""],
      [`credential.${url}.helper`, CREDENTIAL_HELPER],
      ["core.hooksPath", "/dev/null"],
      ["core.fsmonitor", "false"],
      // These would leave a process behind that still has the variables.
      ["gc.auto", "0"],
      ["maintenance.auto", "false"],
    ],
  };
}
