import type { z } from "@hono/zod-openapi";
import * as schema from "@kilnbox/api-schema/git";
import * as git from "@kilnbox/core/session/git";
import type { Session } from "@kilnbox/core/session/session";
import type { Routes } from "../../http/routes.ts";

export function gitRoutes(routes: Routes): void {
  function add<Body, Answer>(
    name: string,
    summary: string,
    body: z.ZodType<Body>,
    answer: z.ZodType<Answer>,
    run: (session: Session, body: NoInfer<Body>) => Promise<NoInfer<Answer>>,
  ): void {
    const id = `git${name.charAt(0).toUpperCase()}${name.slice(1)}`;
    routes.inside(
      { id, method: "post", path: `/git/${name}`, summary, body, idempotent: true, status: 200, answer },
      (session, input) => run(session, input.body),
    );
  }

  add("clone", "Clone a repository to `path`", schema.CloneRequest, schema.Printed, git.clone);
  add("status", "Read the branch and the changed files", schema.Repository, schema.Status, git.status);
  add("add", "Stage files, or all changes", schema.AddRequest, schema.Printed, git.add);
  add("commit", "Commit what is staged", schema.CommitRequest, schema.Committed, git.commit);
  add("branch", "List branches, after making or deleting one", schema.BranchRequest, schema.Branches, git.branch);
  add("checkout", "Switch to a branch or a revision", schema.CheckoutRequest, schema.Printed, git.checkout);
  add("log", "List commits, newest first", schema.LogRequest, schema.Commits, git.log);
  add("diff", "Show changes as a patch", schema.DiffRequest, schema.Printed, git.diff);
  add("pull", "Fetch, and fast-forward or rebase", schema.PullRequest, schema.Printed, git.pull);
  add("push", "Push a branch, and track it", schema.PushRequest, schema.Printed, git.push);
}
