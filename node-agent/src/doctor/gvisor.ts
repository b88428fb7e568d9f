import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "@kilnbox/errors";
import type { Assets } from "../host/assets.ts";
import type { Finding } from "../host/finding.ts";
import type { Launcher } from "../host/launcher.ts";
import { examineRunsc, hasHelpers, runscIn } from "../runtimes/gvisor/program.ts";

const RELEASE_REMEDY = "Unpack gVisor's own release, with its folder gvisor-bin, and give its runsc to --runsc.";

/** The one that set-up compiled last, if it has. */
function compiledRunsc({ dirs }: Assets): string | undefined {
  const home = join(dirs.cacheDir, "runsc");
  const programs = (existsSync(home) ? readdirSync(home) : []).map((name) => runscIn(join(home, name)));
  return programs.filter(existsSync).sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)[0];
}

/** Which runsc a node would use, and where it came from. `given` is the operator's. */
export async function examineGvisor(
  assets: Assets,
  launcher: Launcher,
  given: string | undefined,
): Promise<Omit<Finding, "check">> {
  const runsc = given ?? compiledRunsc(assets);
  if (!runsc) return { level: "ok", detail: "not in use; --runtime gvisor compiles it, or --runsc names a release" };
  try {
    const version = await examineRunsc({ launcher }, runsc);
    if (!given)
      return {
        level: "warn",
        detail: `runsc ${version}, compiled from gVisor's Go module at a fixed version that gets no security fixes`,
        remedy: RELEASE_REMEDY,
      };
    const detail = `runsc ${version}, from ${given}`;
    if (hasHelpers(dirname(realpathSync(given)))) return { level: "ok", detail };
    return { level: "warn", detail: `${detail}, without its helper programs`, remedy: RELEASE_REMEDY };
  } catch (error) {
    return { level: "fail", detail: messageOf(error) };
  }
}
