import type {
  AddRequest,
  Author,
  Branches,
  BranchRequest,
  CheckoutRequest,
  CloneRequest,
  CommitRequest,
  Commits,
  Committed,
  DiffRequest,
  LogRequest,
  Printed,
  PullRequest,
  PushRequest,
  Repository,
  Status,
} from "@kilnbox/api-schema/git";
import type { z } from "zod";
import { accessTo, Git } from "./git-command.ts";
import { makePatch } from "./git-diff.ts";
import {
  BRANCH_ARGUMENTS,
  LOG_ARGUMENTS,
  parseBranches,
  parseLog,
  parseStatus,
  STATUS_ARGUMENTS,
} from "./git-output.ts";
import type { Session } from "./session.ts";

type Output = z.infer<typeof Printed>;

const flag = (name: string, wanted: boolean | undefined): string[] => (wanted ? [name] : []);
const given = (value: string | undefined): string[] => (value === undefined ? [] : [value]);
const valued = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [`${name}=${value}`];
/** So that a file named `*` or `:x` is that file. */
const literal = (paths: string[] = []): string[] => ["--", ...paths.map((path) => `:(literal)${path}`)];

function authorVariables(author: z.infer<typeof Author> | undefined): Record<string, string> {
  if (!author) return {};
  return {
    GIT_AUTHOR_NAME: author.name,
    GIT_AUTHOR_EMAIL: author.email,
    GIT_COMMITTER_NAME: author.name,
    GIT_COMMITTER_EMAIL: author.email,
  };
}

export async function clone(session: Session, request: z.infer<typeof CloneRequest>): Promise<Output> {
  const { url, path, branch, depth } = request;
  const options = [...valued("--branch", branch), ...valued("--depth", depth)];
  const args = ["clone", ...options, "--", url, path.replace(/^~(?=\/|$)/, ".")];
  return new Git(session, request).print({ args, ...accessTo(url, request) }, false);
}

export async function status(session: Session, repository: Repository): Promise<z.infer<typeof Status>> {
  return parseStatus(await new Git(session, repository).read(STATUS_ARGUMENTS));
}

export function add(session: Session, request: z.infer<typeof AddRequest>): Promise<Output> {
  return new Git(session, request).print({ args: ["add", "--all", ...literal(request.files)] });
}

export async function commit(
  session: Session,
  request: z.infer<typeof CommitRequest>,
): Promise<z.infer<typeof Committed>> {
  const git = new Git(session, request);
  // The id comes from this command's own output, so that a repeat gets the same one whatever was committed since.
  const { stdout } = await git.run({
    args: ["commit", "--file=-", ...flag("--allow-empty", request.allowEmpty)],
    stdin: request.message,
    env: authorVariables(request.author),
    config: [["core.abbrev", "no"]],
  });
  return { commit: /^\[.*? ([0-9a-f]{40,64})\] /m.exec(stdout)?.[1] ?? (await git.read(["rev-parse", "HEAD"])).trim() };
}

/** Lists the branches, after making or deleting one if that is asked for. */
export async function branch(
  session: Session,
  request: z.infer<typeof BranchRequest>,
): Promise<z.infer<typeof Branches>> {
  const [git, name] = [new Git(session, request), request.create ?? request.delete];
  const options = [...flag("--force", request.force), ...flag("--delete", !request.create)];
  if (name) await git.run({ args: ["branch", ...options, name, ...given(request.from)] });
  return { branches: parseBranches(await git.read(BRANCH_ARGUMENTS)) };
}

export function checkout(session: Session, request: z.infer<typeof CheckoutRequest>): Promise<Output> {
  return new Git(session, request).print({ args: ["checkout", ...flag("-b", request.create), request.ref, "--"] });
}

export async function log(session: Session, request: z.infer<typeof LogRequest>): Promise<z.infer<typeof Commits>> {
  const args = [...LOG_ARGUMENTS, `--max-count=${request.limit}`, ...given(request.ref), ...literal(request.files)];
  return { commits: parseLog(await new Git(session, request).read(args)) };
}

export async function diff(session: Session, request: z.infer<typeof DiffRequest>): Promise<Output> {
  const { ref, staged, files, untracked = !staged } = request;
  const args = [...flag("--staged", staged), ...given(ref), ...literal(files)];
  return { output: await makePatch(new Git(session, request), args, { untracked }), omittedBytes: 0 };
}

export async function pull(session: Session, request: z.infer<typeof PullRequest>): Promise<Output> {
  const git = new Git(session, request);
  const { config, env } = await git.remoteAccess(request.remote, "fetch", request);
  return git.print({
    args: ["pull", request.rebase ? "--rebase" : "--ff-only", request.remote, ...given(request.branch)],
    config,
    env: { ...env, ...authorVariables(request.author) },
  });
}

export async function push(session: Session, request: z.infer<typeof PushRequest>): Promise<Output> {
  const [git, { remote, branch = "HEAD", force }] = [new Git(session, request), request];
  return git.print({
    args: ["push", "--set-upstream", ...flag("--force-with-lease", force), remote, branch],
    ...(await git.remoteAccess(remote, "push", request)),
  });
}
