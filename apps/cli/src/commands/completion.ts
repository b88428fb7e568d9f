import { Sandbox } from "@kilnbox/sdk";
import { Argument, type Command, type Option } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption } from "../flags.ts";
import { print } from "../terminal.ts";

const LIST_TIMEOUT_MS = 1500;

/** Each asks the program what may follow the words so far, and offers files if nothing may. */
const SCRIPTS: Record<string, string> = {
  bash: `_kilnbox() { mapfile -t COMPREPLY < <("$1" complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); }
complete -o default -F _kilnbox kilnbox`,
  zsh: `_kilnbox() {
  local -a found=(\${(f)"$($words[1] complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
compdef _kilnbox kilnbox`,
  fish: `complete -c kilnbox -a '(kilnbox complete -- (commandline -opc)[2..] (commandline -ct | string collect -a) 2>/dev/null)'`,
};

async function sandboxNames(dataDir: string): Promise<string[]> {
  const boxes = await Sandbox.list({ ...(await connection(dataDir)), signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
  return boxes.map(({ id, name }) => name ?? id);
}

/** What may come after these words, which are those of a command line after the program's name. */
async function candidates(program: Command, words: string[], wantsFlag: boolean): Promise<string[]> {
  let [command, position] = [program, 0];
  let dataDir: string = process.env.KILNBOX_DATA_DIR ?? dataDirOption().defaultValue;
  let awaited: Option | undefined;
  // Bash splits a word at an equals sign.
  for (const word of words.filter((each) => each !== "=")) {
    const inner = position === 0 && command.commands.find((each) => each.name() === word);
    if (awaited?.long === "--data-dir") dataDir = word;
    if (awaited) awaited = undefined;
    else if (word.startsWith("-"))
      awaited = command.options.find(({ long, short, required }) => required && [long, short].includes(word));
    else if (inner) command = inner;
    else position++;
  }
  if (awaited) return awaited.argChoices ?? [];
  const help = command.createHelp();
  if (wantsFlag) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length > 0) return help.visibleCommands(command).map((each) => each.name());
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  return argument?.name().startsWith("sandbox") ? sandboxNames(dataDir) : (argument?.argChoices ?? []);
}

export function addCompletionCommands(program: Command): void {
  program
    .command("completion")
    .description("print a script that completes commands, flags and sandboxes' names")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .action((shell: string) => print(SCRIPTS[shell] ?? ""));

  program
    .command("complete", { hidden: true })
    .argument("[words...]", "the last is the one being typed")
    .action(async (words: string[]) => {
      const typed = words.at(-1) ?? "";
      for (const each of await candidates(program, words.slice(0, -1), typed.startsWith("-")))
        if (each.startsWith(typed)) print(each);
    });
}
