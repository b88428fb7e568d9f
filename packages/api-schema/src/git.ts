import { DEFAULTS, LIMITS } from "@kilnbox/model";
import { z } from "zod";
import { Path, text, User } from "./common.ts";

const line = (maxBytes: number): z.ZodString =>
  text(maxBytes)
    .min(1)
    // biome-ignore lint/suspicious/noControlCharactersInRegex: A pattern in OpenAPI has no flags, so it can't use \P{Cc}.
    .regex(/^[^\x00-\x1f\x7f-\x9f]*$/, "It must be one line, with no control characters");

/** A branch, a revision or a remote. git would take one that starts with a dash for an option. */
export const Ref = line(1024).regex(/^[^-]/, "It may not start with a dash");
export const Paths = z.array(Path).min(1).max(1000);
export const Message = text(LIMITS.maxCommandBytes).min(1);
export const Author = z.strictObject({ name: line(256), email: line(256) });

export const RemoteUrl = Ref.refine(
  (url) => !/^https?:\/\/[^/]*@/i.test(url),
  "A URL with credentials would be stored in .git/config. Pass them as `token` and `username`",
);

export const Repository = z.strictObject({
  path: Path.meta({ description: "The working tree." }),
  user: User.optional(),
  timeoutMs: z.int().min(1).max(LIMITS.maxExecTimeoutMs).default(DEFAULTS.execTimeoutMs),
});
export type Repository = z.infer<typeof Repository>;

export const Credentials = z.object({
  token: line(8192).optional().meta({ description: "Given to this one command, for this one remote." }),
  username: line(256).default("x-access-token"),
});
export type Credentials = z.infer<typeof Credentials>;

export const Printed = z.object({ output: z.string(), omittedBytes: z.int() }).meta({ id: "GitOutput" });

export const Status = z
  .object({
    branch: z.string().nullable(),
    commit: z.string().nullable(),
    upstream: z.string().nullable(),
    ahead: z.int(),
    behind: z.int(),
    files: z.array(
      z.object({
        path: z.string(),
        from: z.string().optional(),
        staged: z.string().nullable(),
        unstaged: z.string().nullable(),
      }),
    ),
  })
  .meta({ id: "GitStatus" });

export const Commit = z
  .object({
    commit: z.string(),
    authorName: z.string(),
    authorEmail: z.string(),
    authoredAt: z.string(),
    message: z.string(),
  })
  .meta({ id: "GitCommit" });

export const Branch = z
  .object({ name: z.string(), commit: z.string(), current: z.boolean() })
  .meta({ id: "GitBranch" });

const Switch = z.boolean().optional();
const Remote = Repository.extend({ ...Credentials.shape, remote: Ref.default("origin"), branch: Ref.optional() });

export const Committed = z.object({ commit: z.string() });
export const Branches = z.object({ branches: z.array(Branch) });
export const Commits = z.object({ commits: z.array(Commit) });

export const CloneRequest = Repository.extend({
  ...Credentials.shape,
  url: RemoteUrl,
  branch: Ref.optional(),
  depth: z.int().min(1).optional(),
});
export const AddRequest = Repository.extend({ files: Paths.optional() });
export const CommitRequest = Repository.extend({ message: Message, author: Author.optional(), allowEmpty: Switch });
export const BranchRequest = Repository.extend({
  create: Ref.optional(),
  from: Ref.optional(),
  delete: Ref.optional(),
  force: Switch,
}).refine(
  (request) => !(request.create && request.delete) && (request.create || !request.from),
  "Give create, with or without from; or delete; or neither, to list",
);
export const CheckoutRequest = Repository.extend({ ref: Ref, create: Switch });
export const LogRequest = Repository.extend({
  ref: Ref.optional(),
  files: Paths.optional(),
  limit: z.int().min(1).max(1000).default(20),
});
export const DiffRequest = Repository.extend({
  ref: Ref.optional(),
  staged: Switch,
  files: Paths.optional(),
  untracked: Switch.meta({ description: "False leaves untracked files out." }),
}).refine(({ staged, untracked }) => !staged || !untracked, "No untracked file is staged. Leave one of the two out");
export const PullRequest = Remote.extend({ rebase: Switch, author: Author.optional() });
export const PushRequest = Remote.extend({ force: Switch });
