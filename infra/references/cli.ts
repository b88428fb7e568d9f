import type { Command, Option } from "commander";

/** These are on most commands, so they are described once. */
const COMMON = ["--data-dir", "--json"];
const MIN_SHARED = 4;

const INTRODUCTION = `# CLI reference

This is every command of \`kilnbox\`, as its \`--help\` describes it. [The CLI's guide](../cli.md) says how to install and use it.
Most commands also take \`--data-dir\`, which names a local cluster, and \`--json\`, which prints for a program.`;

/** Markdown would take these for tags or emphasis. */
const escaped = (text: string): string =>
  text.replace(/`[^`]*`|[<*]/g, (found) => (found.length > 1 ? found : `\\${found}`));

/** The flags of the commands so far. */
type Described = { path: string; flags: string[] }[];

/** Flags that an earlier command has too are only named. */
function flagLines(flags: string[], earlier: Described): string[] {
  const [most] = earlier
    .map((other) => ({ path: other.path, shared: flags.filter((line) => other.flags.includes(line)) }))
    .sort((a, b) => b.shared.length - a.shared.length);
  if (!most || most.shared.length < MIN_SHARED) return flags;
  const names = most.shared.map((line) => `\`${/--[\w-]+/.exec(line)}\``).join(", ");
  return [...flags.filter((line) => !most.shared.includes(line)), `- As for \`${most.path}\`: ${names}`];
}

function sectionsOf(command: Command, path: string, earlier: Described): string[] {
  const help = command.createHelp();
  const children = help.visibleCommands(command).filter((each) => each.name() !== "help");
  if (children.length > 0) return children.flatMap((child) => sectionsOf(child, `${path} ${child.name()}`, earlier));
  const isOwn = ({ long = "" }: Option): boolean => ![...COMMON, "--help"].includes(long);
  const flags = flagLines(
    help
      .visibleOptions(command)
      .filter(isOwn)
      .map((each) => `- \`${each.flags}\`: ${escaped(help.optionDescription(each))}`),
    earlier,
  );
  earlier.push({ path, flags });
  const given = help
    .visibleArguments(command)
    .flatMap((each) => (each.description ? `- \`${each.name()}\`: ${escaped(help.argumentDescription(each))}` : []));
  const description = escaped(command.description()).replace(/^./, (first) => first.toUpperCase());
  const usage = `${path} ${command.usage().replace("[options]", "").trim()}`.trim();
  return [[`## \`${usage}\``, `${description}.`, [...given, ...flags].join("\n")].filter(Boolean).join("\n\n")];
}

export const cliReference = (program: Command): string =>
  [INTRODUCTION, ...sectionsOf(program, program.name(), [])].join("\n\n");
