import { type CallOptions, type Http, newIdempotencyKey } from "./http.ts";
import type { Body, Schema } from "./wire.ts";

export interface GitOptions extends CallOptions, Omit<Body<"gitStatus">, "path"> {}

/** The token reaches that one command, for that one remote, and is stored nowhere. */
export type GitCredentials = Pick<Body<"gitClone">, "token" | "username">;

export type GitAuthor = NonNullable<Body<"gitCommit">["author"]>;

export type GitOutput = Schema<"GitOutput">;

export type GitStatus = Schema<"GitStatus">;

export type GitCommit = Schema<"GitCommit">;

export type GitBranch = Schema<"GitBranch">;

type Remote = GitOptions & GitCredentials & { remote?: string; branch?: string };

/** The real git, in the sandbox. `path` is the working tree. A failure throws `git_failed`, with git's own words. */
export class Git {
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, sandboxPath: string) {
    this.#http = http;
    this.#path = `${sandboxPath}/git`;
  }

  /** @example await box.git.clone("https://example.com/app.git", "app", { token, depth: 1 }); */
  clone(
    url: string,
    path: string,
    options?: GitOptions & GitCredentials & { branch?: string; depth?: number },
  ): Promise<GitOutput> {
    return this.#post("clone", { url, path }, options);
  }

  /** @example const { branch, files } = await box.git.status("app"); */
  status(path: string, options?: GitOptions): Promise<GitStatus> {
    return this.#post("status", { path }, options);
  }

  /** @example await box.git.add("app"); // every change, unless given `files` */
  add(path: string, options?: GitOptions & { files?: string[] }): Promise<GitOutput> {
    return this.#post("add", { path }, options);
  }

  /** @example const { commit } = await box.git.commit("app", "Fix the parser", { author }); */
  commit(
    path: string,
    message: string,
    options?: GitOptions & { author?: GitAuthor; allowEmpty?: boolean },
  ): Promise<{ commit: string }> {
    return this.#post("commit", { path, message }, options);
  }

  /** @example const { branches } = await box.git.branch("app", { create: "fix" }); */
  branch(
    path: string,
    options?: GitOptions & { create?: string; from?: string; delete?: string; force?: boolean },
  ): Promise<{ branches: GitBranch[] }> {
    return this.#post("branch", { path }, options);
  }

  /** @example await box.git.checkout("app", "fix", { create: true }); */
  checkout(path: string, ref: string, options?: GitOptions & { create?: boolean }): Promise<GitOutput> {
    return this.#post("checkout", { path, ref }, options);
  }

  /** @example const { commits } = await box.git.log("app", { limit: 5 }); */
  log(
    path: string,
    options?: GitOptions & { ref?: string; files?: string[]; limit?: number },
  ): Promise<{ commits: GitCommit[] }> {
    return this.#post("log", { path }, options);
  }

  /** @example const { output: patch } = await box.git.diff("app", { staged: true }); */
  diff(
    path: string,
    options?: GitOptions & { ref?: string; staged?: boolean; untracked?: boolean; files?: string[] },
  ): Promise<GitOutput> {
    return this.#post("diff", { path }, options);
  }

  /** @example await box.git.pull("app", { token }); // fast-forward only, unless given `rebase` */
  pull(path: string, options?: Remote & { rebase?: boolean; author?: GitAuthor }): Promise<GitOutput> {
    return this.#post("pull", { path }, options);
  }

  /** @example await box.git.push("app", { token }); */
  push(path: string, options?: Remote & { force?: boolean }): Promise<GitOutput> {
    return this.#post("push", { path }, options);
  }

  #post<T>(name: string, fields: object, { signal, ...rest }: GitOptions = {}): Promise<T> {
    return this.#http.json({
      method: "POST",
      path: `${this.#path}/${name}`,
      json: { ...rest, ...fields },
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }
}
