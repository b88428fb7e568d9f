import { run, TOP } from "./host.ts";

/** Runs the SDK's oldest Python, with the SDK of this checkout. */
export function runPython(args, { env, cwd } = {}) {
  const home = process.env.KILNBOX_TEST_PYTHON;
  const own = { PYTHONPATH: `${TOP}sdks/python/src:${home}/packages`, PYTHONPYCACHEPREFIX: `${home}/compiled` };
  return run([`${home}/python/bin/python3`, ...args], { env: { ...env, ...own }, cwd });
}
