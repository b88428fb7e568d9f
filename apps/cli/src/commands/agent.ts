import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@kilnbox/errors";
import type { AgentSession, Sandbox } from "@kilnbox/sdk";
import type { Command } from "commander";
import { SignalRelay } from "../attach.ts";
import { dataDirOption, durationMs, wholeNumber } from "../flags.ts";
import { type Job, type JobFlags, withJob, withJobFlags } from "../job/job.ts";
import { commitBaseline, savePatch } from "../job/patch.ts";
import { turnProgress } from "../job/turn-progress.ts";
import { WORKSPACE } from "../job/working-tree.ts";
import { runtimeOptions } from "../runtime-flags.ts";
import { printJson, printTable, say, shellQuote } from "../terminal.ts";
import { withSandboxFlags } from "./sandbox-flags.ts";

const [MAX_ATTEMPTS, SHOWN_CHECK_OUTPUT] = [20, 2000];

interface AgentFlags extends JobFlags {
  model?: string;
  attempts: number;
  check?: string;
  patchDir: string;
  timeout?: number;
  json?: boolean;
}

interface Report {
  attempt: number;
  stopReason: string;
  failure: string | null;
  text: string;
  patch: string | null;
  changes: string;
  check: { exitCode: number; output: string } | null;
}

const succeeded = ({ stopReason, failure, check }: Report): boolean =>
  stopReason === "end_turn" && !failure && !check?.exitCode;

async function attempt(
  { box, tree, cwd }: Job,
  session: AgentSession,
  task: { number: number; prompt: string; file: string },
  flags: AgentFlags & { signal: AbortSignal },
): Promise<Report> {
  const { signal, user, timeout, check } = flags;
  const report: Report = {
    attempt: task.number,
    stopReason: "failed",
    failure: null,
    text: "",
    patch: null,
    changes: "",
    check: null,
  };
  const timer = timeout && setTimeout(() => session.cancel().catch(() => {}), timeout);
  try {
    const onEvent = turnProgress(flags.attempts > 1 ? `[${task.number}] ` : "");
    const { stopReason, text, failure } = await session.run(task.prompt, { signal, onEvent });
    Object.assign(report, { stopReason, text, failure: failure?.message ?? null });
    // Before the check, which may leave files of its own.
    report.changes = await savePatch(box, task.file, tree?.prefix ?? "", { cwd, user, signal });
    report.patch = report.changes ? task.file : null;
    if (!check) return report;
    const { exitCode, stdout } = await box.commands.run(`exec 2>&1\n${check}`, {
      cwd,
      user,
      signal,
      timeoutMs: timeout,
    });
    report.check = { exitCode, output: stdout.slice(-SHOWN_CHECK_OUTPUT) };
    if (exitCode !== 0)
      say(
        `the check of attempt ${task.number} exited with ${exitCode}. Its output ends:\n${report.check.output.trimEnd()}`,
      );
  } catch (error) {
    signal.throwIfAborted();
    report.failure = messageOf(error);
    say(`attempt ${task.number}: ${report.failure}`);
  } finally {
    clearTimeout(timer);
  }
  return report;
}

async function runAgent(
  job: Job,
  agent: string,
  prompt: string,
  flags: AgentFlags,
  signal: AbortSignal,
): Promise<Report[]> {
  const [{ box }, { user, model, attempts, patchDir }, cwd = WORKSPACE] = [job, flags, job.cwd];
  await box.files.mkdir(cwd, { user, signal });
  await commitBaseline(box, job.files, { cwd, user, signal });
  const name = `${agent}-${new Date().toISOString().slice(0, 19).replace(/\D/g, "")}-${box.id.slice(-4)}`;
  const others = attempts > 1 ? await box.fork({ count: attempts - 1 }) : [];
  const tryIn = async (each: Sandbox, index: number): Promise<Report> => {
    const task = {
      number: index + 1,
      prompt,
      file: join(patchDir, `${name}${attempts > 1 ? `-${index + 1}` : ""}.patch`),
    };
    // Each starts its own agent, since copies of one process would share its random numbers.
    const session = await each.agents.start(agent, { cwd, user, model, signal });
    return attempt({ ...job, box: each, cwd }, session, task, { ...flags, signal });
  };
  try {
    return await Promise.all([box, ...others].map(tryIn));
  } finally {
    await Promise.allSettled(others.map((each) => each.kill()));
  }
}

function show(reports: Report[], { check }: AgentFlags): void {
  printTable(reports, {
    ATTEMPT: (each) => each.attempt,
    TURN: ({ stopReason }) => (stopReason === "end_turn" ? "finished" : stopReason),
    ...(check && {
      CHECK: (each) => each.check && (each.check.exitCode === 0 ? "passed" : `failed (${each.check.exitCode})`),
    }),
    PATCH: (each) => each.patch,
    CHANGES: (each) => each.changes || "none",
  });
  const { patch } = reports.find((each) => each.patch && succeeded(each)) ?? {};
  if (patch) say(`apply it with: git apply ${shellQuote(patch)}`);
}

export function addAgentCommands(program: Command): void {
  const run = program
    .command("agent")
    .description("run coding agents")
    .command("run")
    .description("give a task to a coding agent in a new sandbox, and get its changes as a patch")
    .argument("<agent>", "claude, codex, gemini, opencode, or one that your image adds")
    .argument("<prompt>", "the task")
    .option("--model <model>", "the model, as the agent names it")
    .option("--attempts <n>", "try this many times at once, each in a fork", wholeNumber(1, MAX_ATTEMPTS), 1)
    .option("--check <line>", "a shell line that tests each attempt, such as `npm test`")
    .option("--patch-dir <dir>", "where to save patches", ".")
    .option("--timeout <duration>", "cancel the turn after this long, and likewise the check", durationMs)
    .option("-u, --user <user>", "the user to run as")
    .option("--json", "print the reports as JSON")
    .addOption(dataDirOption());
  for (const option of runtimeOptions()) run.addOption(option);
  withJobFlags(withSandboxFlags(run)).action(async (agent: string, prompt: string, flags: AgentFlags) => {
    const [signals, image] = [new SignalRelay(), flags.image ?? (flags.fromSnapshot ? undefined : "agents")];
    await mkdir(flags.patchDir, { recursive: true });
    await withJob({ ...flags, image }, signals, async (job) => {
      const reports = await runAgent(job, agent, prompt, flags, signals.signal);
      if (flags.json) printJson(reports);
      else show(reports, flags);
      process.exitCode = reports.some(succeeded) ? 0 : 1;
    });
  });
}
