import type { Shape } from "@kilnbox/model";

const NAMES = ["OMP_NUM_THREADS", "PYTHON_CPU_COUNT", "GOMAXPROCS"];

/** For a guest that sees more CPUs than it may use. `nproc`, Python, Go and the numeric libraries go by these instead. */
export const cpuVariables = ({ cpu }: Shape): Record<string, string> =>
  Object.fromEntries(NAMES.map((name) => [name, String(Math.ceil(cpu))]));
