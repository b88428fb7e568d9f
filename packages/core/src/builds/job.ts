import { BuildRequest } from "@kilnbox/api-schema/image";
import { ImageConfig } from "@kilnbox/model";
import { z } from "zod";
import type { BuildLog } from "./build-log.ts";

/** All that a worker needs to run a build. SQL keeps it encrypted, since the request may have registries' passwords. */
export const BuildJob = z.object({
  /** A worker leaves a job that it can't read for a newer worker. */
  format: z.literal(1),
  /** Of the API key that began the build. The builder's usage is recorded under it. */
  keyId: z.string(),
  traceparent: z.string(),
  request: BuildRequest,
  /** The keys of its uploads. */
  uploads: z.array(z.string()),
  /** More names for the image. */
  tags: z.array(z.string()).optional(),
  /** The id to give the image, instead of a random one. */
  imageId: z.string().optional(),
  size: ImageConfig.shape.size,
});
export type BuildJob = z.infer<typeof BuildJob>;

export interface RunningJob extends BuildJob {
  /** The build's. */
  id: string;
  log: BuildLog;
  /** Is told the image's id as soon as SQL has a record of the image. */
  onImage(imageId: string): void;
}
