import { randomBytes } from "node:crypto";
import type { BuildRequest } from "@kilnbox/api-schema/image";
import { ServiceError } from "@kilnbox/errors";
import { type ImageConfig, LIMITS, microvmNeed, TIERS } from "@kilnbox/model";
import type { Tenant } from "../caller.ts";
import type { CreateServices } from "../create-sandbox.ts";
import { describeImage } from "../images.ts";
import type { Services } from "../services.ts";
import SCRIPT from "./build.sh?raw";
import type { BuildLog } from "./build-log.ts";
import { BUILDER_TIER, Builder } from "./builder.ts";
import { Dockerfile } from "./dockerfile.ts";
import type { BuildJob } from "./job.ts";
import { buildahOptionsFor, configFrom } from "./oci-config.ts";
import { StepFailed } from "./step-failed.ts";
import { readUpload } from "./uploads.ts";

export type ImageServices = CreateServices & Pick<Services, "store" | "trust">;

export interface RunningJob extends BuildJob {
  /** The build's. */
  id: string;
  log: BuildLog;
  /** Is told the image's id as soon as SQL has a record of the image. */
  onImage(imageId: string): void;
}

const newImageId = (): string => randomBytes(16).toString("hex");

/** Makes an image that has no name yet. It is collected unless it gets one. */
export async function makeImage(
  services: ImageServices,
  caller: Tenant,
  job: RunningJob,
): Promise<{ id: string; sizeBytes: number }> {
  const { id, request, log } = job;
  const { config, ...image } = await inBuilder(services, caller, job);
  if (config.start) {
    log.add("Trying the start command\n");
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

async function inBuilder(
  services: ImageServices,
  caller: Tenant,
  job: RunningJob,
): Promise<{ id: string; sizeBytes: number; config: ImageConfig }> {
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
  for (const [path, text] of Object.entries(files)) await builder.write(path, text);
  for (const key of job.uploads) await builder.write(`/work/upload/${key}`, readUpload(services, id, key));

  const maxBytes = request.maxSizeMb * 2 ** 20;
  const succeeded = await builder.run(
    ["bash", "/work/build.sh", String(maxBytes), ...sourceArguments(request)],
    (line) => {
      dockerfile?.follow(line);
      log.add(line);
    },
  );
  if (!succeeded) {
    const refusal = await builder.read("/work/out/refusal").catch(() => "");
    throw refusal
      ? new ServiceError("build_failed", refusal.slice(0, 500))
      : new StepFailed(dockerfile?.line, log.tail);
  }

  const config = { ...configFrom(await builder.read("/work/out/config.json"), request.start), size: job.size };
  const [digest = ""] = /^sha256:[0-9a-f]{64}$/.exec(await builder.read("/work/out/digest")) ?? [];
  const count = Number(await builder.read("/work/out/files"));
  if (!(count <= LIMITS.maxImageFiles))
    throw new ServiceError(
      "build_failed",
      `An image may have ${LIMITS.maxImageFiles} files, and this one has ${count}. Remove some.`,
    );
  const keepUntilMs = Date.now() + request.timeoutMs;
  let imageId = job.imageId ?? newImageId();
  // An earlier attempt may have used the job's id. Nodes cache an image by its id, so other content needs another id.
  while (!(await services.images.add(orgId, { id: imageId, digest, config }, keepUntilMs))) imageId = newImageId();
  job.onImage(imageId);
  log.add("Saving the image\n");
  const sizeBytes = await builder.saveImage({
    path: "/work/out/tree.tar",
    files: count,
    maxBytes,
    imageId,
    config: JSON.stringify(config),
  });
  await services.images.recordSize(imageId, sizeBytes);
  return { id: imageId, sizeBytes, config };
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
