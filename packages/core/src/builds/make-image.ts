import type { BuildRequest } from "@kilnbox/api-schema/image";
import { ServiceError } from "@kilnbox/errors";
import { microvmNeed, TIERS } from "@kilnbox/model";
import type { Tenant } from "../caller.ts";
import type { CreateServices } from "../create-sandbox.ts";
import { describeImage } from "../images.ts";
import type { Services } from "../services.ts";
import SCRIPT from "./build.sh?raw";
import { BUILDER_TIER, Builder } from "./builder.ts";
import { Dockerfile } from "./dockerfile.ts";
import type { RunningJob } from "./job.ts";
import { buildahOptionsFor } from "./oci-config.ts";
import { findSame, type SavedImage, saveImage, saveWholeImage } from "./save-image.ts";
import { StepFailed } from "./step-failed.ts";
import { readUpload } from "./uploads.ts";

export type ImageServices = CreateServices & Pick<Services, "store" | "trust" | "nodeRegistry">;

/** Makes an image that has no name yet. It is collected unless it gets one. */
export async function makeImage(
  services: ImageServices,
  caller: Tenant,
  job: RunningJob,
): Promise<{ id: string; sizeBytes: number }> {
  const { id, request, log } = job;
  const { config, ...image } = await inBuilder(services, caller, job);
  if (config.start || config.desktop) {
    log.add(`Trying the ${config.start ? "start command" : "desktop"}\n`);
    const asked = request.builder.isolation ?? BUILDER_TIER;
    const isolation = config.init ? TIERS[asked].withOwnKernel : asked;
    const trial = { ...request, builder: { ...request.builder, isolation } };
    await using _trial = await Builder.start(services, caller, id, trial, {
      image: `${request.name}@${image.id}`,
      mounts: [],
      need: microvmNeed({ image: config }),
    });
  }
  return image;
}

async function inBuilder(services: ImageServices, caller: Tenant, job: RunningJob): Promise<SavedImage> {
  const [{ id, request, log }, orgId] = [job, caller.org.id];
  const dockerfile = request.dockerfile === undefined ? undefined : new Dockerfile(request.dockerfile);
  const parents = await Promise.all(dockerfile?.parents.map((name) => describeImage(services, orgId, name)) ?? []);
  const references = parents.map(({ reference }) => reference);
  log.add("Starting a builder\n");
  await using builder = await (dockerfile
    ? Builder.forDockerfile(services, caller, { id, request, parents: references }, (text) => log.add(text))
    : Builder.start(services, caller, id, request, { image: "builder", mounts: [] }));

  const files: Record<string, string> = { "/work/build.sh": SCRIPT, ...registryFiles(request) };
  if (dockerfile) files["/work/Dockerfile"] = dockerfile.text;
  for (const [index, { config }] of parents.entries())
    files[`/work/parent${index}.options`] = buildahOptionsFor(config).join("\0");
  for (const [index, { from, patterns }] of dockerfile?.copies.entries() ?? [])
    files[`/work/staged-${index}.copy`] = [...from, ...patterns].join("\0");
  for (const [path, text] of Object.entries(files)) await builder.write(path, text);
  for (const key of job.uploads) await builder.write(`/work/upload/${key}`, readUpload(services, id, key));

  async function run(mode: "layers" | "reuse" | "whole"): Promise<void> {
    const argv = ["bash", "/work/build.sh", mode, String(request.maxSizeMb * 2 ** 20), ...sourceArguments(request)];
    // Or buildah would ask a registry whether there is a newer parent.
    if (dockerfile?.selfContained) argv.push("--pull=never");
    const succeeded = await builder.run(argv, (line) => {
      dockerfile?.follow(line);
      log.add(line);
    });
    if (succeeded) return;
    const refusal = await builder.read("/work/out/refusal").catch(() => "");
    throw refusal
      ? new ServiceError("build_failed", refusal.slice(0, 500))
      : new StepFailed(dockerfile?.line, log.tail);
  }

  const built = { services, orgId, job, builder };
  if (await services.nodeRegistry.hasFirstReleaseAgent()) {
    await run("whole");
    return await saveWholeImage(built);
  }
  if (dockerfile?.selfContained && request.cache !== false) {
    await run("reuse");
    const sameId = await findSame(built);
    if (sameId) log.add("Using cache: nothing has changed since an earlier build\n");
    if (sameId) return await saveImage(built, references, sameId);
  }
  await run("layers");
  return await saveImage(built, references, dockerfile && (await findSame(built)));
}

function sourceArguments({ reference, dockerfile, buildArgs = {}, target }: BuildRequest): string[] {
  // skopeo takes a tag or a digest, and not both.
  if (reference) return ["registry", reference.replace(/:[\w.-]+@/, "@")];
  if (!dockerfile) return ["archive"];
  const options = Object.entries(buildArgs).map(([name, value]) => `--build-arg=${name}=${value}`);
  return ["dockerfile", ...options, ...(target ? [`--target=${target}`] : [])];
}

function registryFiles({ registries }: BuildRequest): Record<string, string> {
  const auths = registries.flatMap(({ host, username = "", password = "" }) =>
    username || password ? [[host, { auth: Buffer.from(`${username}:${password}`).toString("base64") }]] : [],
  );
  const insecure = new Set(registries.flatMap(({ host, insecure }) => (insecure ? host : [])));
  return {
    "/work/auth.json": JSON.stringify({ auths: Object.fromEntries(auths) }),
    "/etc/containers/registries.conf.d/build.conf": [...insecure]
      .map((host) => `[[registry]]\nlocation = "${host}"\ninsecure = true\n`)
      .join(""),
  };
}
