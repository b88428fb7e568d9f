import { ServiceError } from "@kilnbox/errors";
import { DEFAULT_ENV, type ImageConfig, type StartCommand } from "@kilnbox/model";
import { z } from "zod";

const INIT = /^\/((usr\/)?sbin\/init|(usr\/)?lib\/systemd\/systemd)$/;
const ENGINE_FOLDER = /^\/var\/lib\/(docker|containerd|containers|rancher|kubelet|buildkit)$/;

/** How an image that is built on `desktop` or `browser` inherits its desktop. */
const DESKTOP_LABEL = "kilnbox.desktop";

const Text = z.string().refine((text) => !text.includes("\0"));
const OciImage = z.object({
  config: z
    .object({
      User: Text.nullish(),
      WorkingDir: Text.nullish(),
      Env: z.array(Text).nullish(),
      Entrypoint: z.array(Text).nullish(),
      Cmd: z.array(Text).nullish(),
      Labels: z.record(z.string(), z.unknown()).nullish(),
      Volumes: z.record(z.string(), z.unknown()).nullish(),
    })
    .nullish(),
});

/** An OCI image's configuration as ours. */
export function configFrom(json: string, start: StartCommand | undefined): ImageConfig {
  const image = OciImage.safeParse(JSON.parse(json)).data;
  if (!image) throw new ServiceError("build_failed", "The image's configuration isn't as OCI has it. Build it again.");
  const { User, WorkingDir, Env, Entrypoint, Cmd, Labels, Volumes } = image.config ?? {};
  const argv = [...(Entrypoint ?? []), ...(Cmd ?? [])];
  if (start && !start.cmd && !start.argv && argv.length === 0)
    throw new ServiceError(
      "build_failed",
      "The image has no ENTRYPOINT or CMD to start. Give start.cmd or start.argv.",
    );
  const variables = (Env ?? []).flatMap((each) => (each.indexOf("=") > 0 ? [each.split(/=(.*)/s, 2)] : []));
  return {
    format: 1,
    user: User || "root",
    workdir: WorkingDir || undefined,
    env: { ...DEFAULT_ENV, ...Object.fromEntries(variables) },
    start: start && (start.cmd || start.argv ? start : { ...start, argv, cwd: WorkingDir || "/" }),
    desktop: Labels?.[DESKTOP_LABEL] === "true" || undefined,
    engines: true,
    plain: [...new Set(Object.keys(Volumes ?? {}).map((path) => path.replace(/\/+$/, "")))].filter((path) =>
      ENGINE_FOLDER.test(path),
    ),
    init: argv.slice(0, 1).find((program) => INIT.test(program)),
  };
}

/** The other way: the options of `buildah config` that give a parent image its configuration. */
export function buildahOptionsFor({ user, workdir, env, init, desktop, plain = [] }: ImageConfig): string[] {
  return [
    `--user=${user}`,
    ...(workdir ? [`--workingdir=${workdir}`] : []),
    ...Object.entries(env).map(([name, value]) => `--env=${name}=${value}`),
    ...(init ? [`--cmd=${JSON.stringify([init])}`] : []),
    ...(desktop ? [`--label=${DESKTOP_LABEL}=true`] : []),
    ...plain.map((path) => `--volume=${path}`),
  ];
}
