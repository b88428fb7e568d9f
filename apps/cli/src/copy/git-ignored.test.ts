import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { unlessIgnored } from "./git-ignored.ts";

test("what a submodule or an inner checkout ignores is left out too", async () => {
  const dir = mkdtempSync(`${tmpdir()}/kilnbox-ignored-`);
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const checkouts = [".", "vendor/submodule", "vendor/submodule/deeper", "untracked"];
  const script = `for dir in ${checkouts.join(" ")}; do
      git init -q $dir; echo /.env >$dir/.gitignore; touch $dir/{.env,kept}
      git -C $dir -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Start
    done
    ln -s . loop; git add vendor/submodule loop`;
  execFileSync("bash", ["-ec", script], { cwd: dir, stdio: "pipe" });
  const includes = await unlessIgnored(dir);
  expect(checkouts.map((path) => [includes(`${path}/.env`), includes(`${path}/kept`)])).toEqual(
    checkouts.map(() => [false, true]),
  );
});
