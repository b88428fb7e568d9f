import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import type { Assets } from "./assets.ts";
import { bootId } from "./cpu.ts";
import { readJson, writeJson } from "./json-file.ts";

const Verdict = z.object({ format: z.literal(1), subject: z.string(), works: z.boolean(), detail: z.string() });
export type KvmVerdict = Pick<z.infer<typeof Verdict>, "works" | "detail">;

export const verdictFile = (assets: Assets): string => join(assets.dirs.cacheDir, "kvm.json");
const subjectOf = ({ dirs }: Assets): string =>
  [bootId(), basename(dirs.toolchainDir), basename(dirs.kernelDir)].join("/");

/** What is known of KVM for this boot of the host, without trying it. */
export async function rememberedKvm(assets: Assets): Promise<KvmVerdict | undefined> {
  if (!existsSync("/dev/kvm")) return { works: false, detail: "there is no /dev/kvm" };
  const verdict = await readJson(verdictFile(assets), Verdict).catch(() => undefined);
  return verdict?.subject === subjectOf(assets) ? verdict : undefined;
}

/** Why a VMM that can't emulate is of no use here. Without a verdict, the operator has turned KVM off. */
export const needsKvm = (runtime: string, verdict: KvmVerdict | undefined): string =>
  verdict
    ? `The runtime ${runtime} needs KVM, which doesn't work here: ${verdict.detail}. Turn on VT-x or AMD-V, or nested virtualization for this VM, or use --runtime gvisor, which needs no KVM.`
    : `The runtime ${runtime} needs KVM, and can't be emulated. Leave --acceleration emulated out.`;

/** Whether the host's KVM lets a guest run guests of its own. */
export function kvmNests(): boolean {
  const settings = ["kvm_intel", "kvm_amd"].map((module) => `/sys/module/${module}/parameters/nested`);
  return settings.some((path) => existsSync(path) && /^[Y1]/.test(readFileSync(path, "latin1")));
}

export function rememberKvm(assets: Assets, verdict: KvmVerdict): Promise<void> {
  return writeJson(verdictFile(assets), { format: 1, subject: subjectOf(assets), ...verdict });
}
