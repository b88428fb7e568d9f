import { mkdtempSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { quote, run, SCRATCH, TOP } from "../support/host.ts";

test("the Python SDK installs from a git URL and from a wheel, outside the checkout", async () => {
  const cwd = mkdtempSync(`${SCRATCH}/kilnbox-python-`);
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const check = `import importlib.metadata as m, importlib.resources as r, kilnbox
print(r.files(kilnbox).joinpath("py.typed").is_file(), *m.entry_points(group="inspect_ai").names, kilnbox.Sandbox.__name__)`;
  const script = `set -e; pip="python3 -m pip --quiet --disable-pip-version-check"
    $pip install --target from-git "git+file://"${quote(TOP)}"#subdirectory=sdks/python"
    $pip wheel --no-deps ${quote(`${TOP}sdks/python`)}
    $pip install --no-deps --target from-wheel kilnbox-*.whl
    for path in from-git from-wheel:from-git; do PYTHONPATH=$path python3 -c ${quote(check)}; done`;
  const { code, stdout, stderr } = await run(["bash", "-c", script], { cwd });
  expect([code, stdout], stderr).toEqual([0, "True kilnbox Sandbox\n".repeat(2)]);
});
