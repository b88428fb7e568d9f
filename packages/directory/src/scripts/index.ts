import { firstReleaseRuntime, MARK_MODULUS, MICROVM_RUNTIMES, TIERS } from "@kilnbox/model";
import { inSpan, type Trace } from "@kilnbox/telemetry";
import type { Redis } from "ioredis";
import { PREFIX } from "../keys.ts";
import addAudit from "./add-audit.lua?raw";
import choose from "./choose.lua?raw";
import confirmSandbox from "./confirm-sandbox.lua?raw";
import confirmSnapshot from "./confirm-snapshot.lua?raw";
import dropSnapshot from "./drop-snapshot.lua?raw";
import endSandbox from "./end-sandbox.lua?raw";
import lead from "./lead.lua?raw";
import charges from "./lib/charges.lua?raw";
import common from "./lib/common.lua?raw";
import placement from "./lib/placement.lua?raw";
import tallies from "./lib/tallies.lua?raw";
import markBuilt from "./mark-built.lua?raw";
import readAudit from "./read-audit.lua?raw";
import readSandboxes from "./read-sandboxes.lua?raw";
import readSnapshots from "./read-snapshots.lua?raw";
import readSums from "./read-sums.lua?raw";
import recordNode from "./record-node.lua?raw";
import recountNode from "./recount-node.lua?raw";
import releaseChange from "./release-change.lua?raw";
import reserve from "./reserve.lua?raw";
import reserveChange from "./reserve-change.lua?raw";
import reserveName from "./reserve-name.lua?raw";
import reserveSnapshot from "./reserve-snapshot.lua?raw";
import takeAllowance from "./take-allowance.lua?raw";
import takeTurn from "./take-turn.lua?raw";

/** Far more than gateways add while SQL works. At about 300 bytes each, it is 150 MB. */
const MAX_AUDIT_COPIES = 500_000;

const CONSTANTS = `local PREFIX, MARK_MODULUS, MAX_AUDIT_COPIES = '${PREFIX}', ${MARK_MODULUS}, ${MAX_AUDIT_COPIES}`;

const FIRST_RELEASE = {
  microvm: firstReleaseRuntime({ ownKernel: true }),
  container: firstReleaseRuntime({ ownKernel: false }),
};
const PLACEMENT = [
  `local TIERS, FIRST_RELEASE, MICROVMS = unpack(cjson.decode('${JSON.stringify([TIERS, FIRST_RELEASE, MICROVM_RUNTIMES])}'))`,
  placement,
];

/** Redis has no `require`, so a script is sent with the files of lib/ that it uses before it. */
const LIB = [common, tallies, charges];

const SCRIPTS = {
  lead: [common, lead],
  markBuilt: [common, markBuilt],
  recordNode: [common, recordNode],
  recountNode: [...LIB, recountNode],
  reserve: [...LIB, ...PLACEMENT, reserve],
  choose: [common, ...PLACEMENT, choose],
  confirm: [...LIB, confirmSandbox],
  end: [...LIB, endSandbox],
  read: [common, readSandboxes],
  reserveSnapshot: [...LIB, reserveSnapshot],
  confirmSnapshot: [...LIB, confirmSnapshot],
  dropSnapshot: [...LIB, dropSnapshot],
  readSnapshots: [common, readSnapshots],
  reserveChange: [...LIB, reserveChange],
  reserveName: [...LIB, reserveName],
  releaseChange: [...LIB, releaseChange],
  readSums: [...LIB, readSums],
  takeAllowance: [common, takeAllowance],
  takeTurn: [common, takeTurn],
  addAudit: [addAudit],
  readAudit: [readAudit],
};
type ScriptName = keyof typeof SCRIPTS;

/** With `withNext`, it goes in one write with the next script, or by the end of this tick. That saves waking Redis twice. */
export type RunScript = (
  name: ScriptName,
  args: object,
  trace?: Trace,
  options?: { withNext?: boolean },
) => Promise<unknown>;

/** ioredis calls a script by its digest, and sends the text to a server that lacks it. */
export function defineScripts(redis: Redis, builtKey: string): RunScript {
  for (const [name, files] of Object.entries(SCRIPTS))
    redis.defineCommand(`${name}Script`, {
      numberOfKeys: 0,
      lua: [CONSTANTS, `local BUILT = '${builtKey}'`, ...files].join("\n"),
    });
  // defineCommand has just added these methods.
  const commands = redis as Redis & Record<`${ScriptName}Script`, (args: string) => Promise<unknown>>;
  let corked: Redis["stream"] | undefined;
  const flush = (): void => {
    corked?.uncork();
    corked = undefined;
  };
  return (name, args, trace, { withNext } = {}) => {
    if (withNext && !corked && redis.status === "ready") {
      corked = redis.stream;
      corked.cork();
      process.nextTick(flush);
    }
    const answer = inSpan(`redis ${name}`, trace, () => commands[`${name}Script`](JSON.stringify(args)), "client");
    if (!withNext) flush();
    return answer;
  };
}
