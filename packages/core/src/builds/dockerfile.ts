import { ServiceError } from "@kilnbox/errors";
import { Copy, DockerfileParser, From, type Instruction, JSONInstruction, ModifiableInstruction } from "dockerfile-ast";
import { z } from "zod";

const PARENT = /(?<=^[ \t]*FROM\s+(?:--\S+\s+)*|--from=)kilnbox\.local\/([\w.:@-]+)/gim;

/** A `COPY --parents`, which buildah lacks. The builder puts what it matches in a folder, and the instruction copies that. */
export interface StagedCopy {
  /** `context`, or `stage` or `image` with its name. */
  from: [kind: string, name: string];
  patterns: string[];
}

const flagsOf = (instruction: Instruction): ReturnType<ModifiableInstruction["getFlags"]> =>
  instruction instanceof ModifiableInstruction ? instruction.getFlags() : [];

function wordsOf(instruction: JSONInstruction): string[] {
  // The parser's own JSON strings have lost their spaces.
  return instruction.getClosingBracket()
    ? z.array(z.string()).parse(JSON.parse(instruction.getArgumentsContent() ?? ""))
    : instruction.getArguments().map((word) => word.getValue());
}

/** A Dockerfile as buildah is given it. Its lines keep their numbers. */
export class Dockerfile {
  readonly text: string;
  /** The names of the Kilnbox images that it starts from. The Nth is called localhost/parentN in `text`. */
  readonly parents: string[] = [];
  /** The Nth is the build context `staged-N` in `text`. */
  readonly copies: StagedCopy[] = [];
  /** Nothing that buildah would look for anew, such as a registry's tag or a URL, has a say in its result. */
  readonly selfContained: boolean;
  #line: number | undefined;
  readonly #stages: number[][] = [];
  readonly #stageNames: string[] = [];

  constructor(source: string) {
    const text = source
      .replace(/^\uFEFF/, "")
      .replace(/\r\n?/g, "\n")
      .replace(PARENT, (_, name: string) => {
        if (!this.parents.includes(name)) this.parents.push(name);
        return `localhost/parent${this.parents.indexOf(name)}`;
      });
    const [lines, instructions] = [text.split("\n"), DockerfileParser.parse(text).getInstructions()];
    let selfContained = true;
    for (const instruction of instructions) {
      selfContained &&= this.#isSelfContained(instruction);
      if (instruction instanceof From) {
        this.#stages.push([]);
        this.#stageNames.push(instruction.getBuildStage()?.toLowerCase() ?? "");
      }
      this.#stages.at(-1)?.push(instruction.getRange().start.line + 1);
      if (instruction instanceof JSONInstruction) this.#replaceFlags(instruction, lines);
    }
    this.selfContained = selfContained;
    this.text = lines.join("\n");
  }

  /** The line of the step that the builder has begun last. */
  get line(): number | undefined {
    return this.#line;
  }

  /** Takes a line of the builder's output. */
  follow(output: string): void {
    const [, stage = "1", step] = /^(?:\[(\d+)\/\d+\] )?STEP (\d+)\/\d+: /.exec(output) ?? [];
    if (step) this.#line = this.#stages[Number(stage) - 1]?.[Number(step) - 1];
    if (/^(\[\d+\/\d+\] )?COMMIT\b/.test(output)) this.#line = undefined;
  }

  #isStage(name: string): boolean {
    return /^\d+$/.test(name) || this.#stageNames.includes(name.toLowerCase());
  }

  #isSelfContained(instruction: Instruction): boolean {
    if (["ADD", "ONBUILD"].includes(instruction.getKeyword())) return false;
    const named = flagsOf(instruction).flatMap((flag) => /\bfrom=([^,]*)/.exec(String(flag))?.[1] ?? []);
    if (instruction instanceof From) named.push(instruction.getImage() ?? "");
    return named.every((name) => /^(scratch|localhost\/parent\d+)$/.test(name) || this.#isStage(name));
  }

  /** `--link` changes only how Docker caches a copy, so it can be left out. */
  #replaceFlags(instruction: JSONInstruction, lines: string[]): void {
    const flags = instruction.getFlags();
    const ours = flags.filter((flag) => ["link", "parents"].includes(flag.getName()));
    for (const { start, end } of ours.map((flag) => flag.getRange())) {
      const line = lines[start.line] ?? "";
      lines[start.line] = line.slice(0, start.character).padEnd(end.character) + line.slice(end.character);
    }
    const parents = ours.find((flag) => flag.getName() === "parents");
    if (!(instruction instanceof Copy) || !parents || parents.getValue() === "false") return;

    const [{ start, end }, words] = [instruction.getRange(), wordsOf(instruction)];
    const [patterns, from] = [words.slice(0, -1), flags.find((flag) => flag.getName() === "from")?.getValue()];
    if ([from ?? "", ...patterns].some((word) => word.includes("$")))
      throw new ServiceError(
        "build_failed",
        `Line ${start.line + 1} has a variable in a source of COPY --parents. Write the source out.`,
      );
    const kept = flags.filter((flag) => !ours.includes(flag) && flag.getName() !== "from");
    const paths = JSON.stringify(["/", words.at(-1)?.replace(/\/*$/, "/")]);
    lines.fill("", start.line, end.line + 1);
    lines[start.line] = ["COPY", `--from=staged-${this.copies.length}`, ...kept.map(String), paths].join(" ");
    this.copies.push({ from: from ? [this.#isStage(from) ? "stage" : "image", from] : ["context", ""], patterns });
  }
}
