// Loaded into a cluster's services, to step the wall clock that they see. SIGURG makes each read the offset again.
import { existsSync, readFileSync } from "node:fs";

const file = process.env.CLOCK_OFFSET_FILE;
const read = () => (existsSync(file) ? Number(readFileSync(file, "utf8")) : 0);
let offsetMs = read();
process.on("SIGURG", () => {
  offsetMs = read();
});

const Real = Date;
const now = () => Real.now() + offsetMs;
globalThis.Date = new Proxy(Real, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, name) => (name === "now" ? now : target[name]),
});
