import type { Language } from "@kilnbox/model";
import type { Command } from "@kilnbox/proto";
import bash from "./bash.sh?raw";
import javascript from "./javascript.cjs?raw";
import javascriptSource from "./javascript-source.cjs?raw";
import python from "./python.py?raw";
import pythonCharts from "./python_charts.py?raw";
import pythonValues from "./python_values.py?raw";
import r from "./r.R?raw";
import startR from "./r.sh?raw";

/** The flag lets the program use the parser that Node has for its own prompt. The block keeps its names out of the cells'. */
const onNode = (language: string): Pick<Command, "argv" | "stdin"> => ({
  argv: ["node", "--expose-internals", "-", language],
  stdin: Buffer.from(`{${javascriptSource}${javascript}}`),
});

/** Each reads its program from stdin, so an image needs the language and nothing of ours. */
export const INTERPRETERS: Record<Language, Pick<Command, "argv" | "stdin">> = {
  python: { argv: ["python3", "-u", "-"], stdin: Buffer.from(pythonValues + pythonCharts + python) },
  javascript: onNode("javascript"),
  typescript: onNode("typescript"),
  bash: { argv: ["bash", "--noprofile", "--norc", "-s"], stdin: Buffer.from(bash) },
  r: { argv: ["bash", "--norc", "-c", startR], stdin: Buffer.from(r) },
};

/** Variables that Python and its libraries read only as they load, so that a kernel started ahead can't take them up. */
const READ_AT_START = /^(PYTHON|LD_|LC_|MPL|OMP_|OPENBLAS_|MKL_|NPY_|(PATH|HOME|LANG|TZ|TMPDIR)$)/;

export function needsFreshInterpreter(sandboxEnv: Record<string, string>): boolean {
  return Object.keys(sandboxEnv).some((name) => READ_AT_START.test(name));
}
