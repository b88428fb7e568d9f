import { setTimeout as sleep } from "node:timers/promises";
import { z } from "@hono/zod-openapi";
import { resealAll } from "@kilnbox/database";
import { messageOf, ServiceError } from "@kilnbox/errors";
import { type EncryptionProgress, encryptStore } from "@kilnbox/fleet";
import { Id } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

/** Under the time for which a proxy waits for an answer. */
const ANSWER_WITHIN_MS = 20_000;

const Count = z.object({ count: z.int() });
const Encryption = z
  .object({
    done: z.boolean().meta({ description: "If false, the work goes on. Ask again to wait for it." }),
    encrypted: z.int().meta({ description: "Paused sandboxes, snapshots, volumes and images, so far." }),
    failures: z.array(z.string()),
  })
  .meta({ id: "StoreEncryption" });

export function encryptionRoutes(
  routes: Routes,
  services: Parameters<typeof encryptStore>[0] & Pick<Services, "sealer" | "nodeRegistry" | "accounts">,
): void {
  const common = { method: "post", status: 200, body: z.strictObject({}) } as const;
  let run: { progress: EncryptionProgress; ended: Promise<unknown> } | undefined;

  routes.admin(
    {
      ...common,
      id: "encryptStore",
      path: "/v1/admin/store/encrypt",
      summary: "Encrypt what tenants have in the store unencrypted",
      answer: Encryption,
    },
    async () => {
      if (await services.nodeRegistry.hasFirstReleaseAgent())
        throw new ServiceError(
          "unsupported",
          "A node of this fleet is too old to read what is encrypted. Upgrade every node first.",
        );
      if (!run) {
        const progress: EncryptionProgress = { encrypted: 0, failures: [] };
        run = {
          progress,
          ended: encryptStore(services, progress).catch((error: unknown) => progress.failures.push(messageOf(error))),
        };
      }
      const { progress, ended } = run;
      const done = await Promise.race([ended.then(() => true), sleep(ANSWER_WITHIN_MS, false, { ref: false })]);
      if (done && run?.progress === progress) run = undefined;
      return { done, ...progress };
    },
  );

  routes.admin(
    {
      ...common,
      id: "rotateStoreKeys",
      path: "/v1/admin/store/rotate-keys",
      summary: "Replace every organization's key for the store, or one's",
      body: z.strictObject({ orgId: Id.optional() }),
      answer: Count,
    },
    async ({ body: { orgId } }) => ({
      count: await services.storeKeys.rotate(orgId && (await services.accounts.get(orgId)).org.id),
    }),
  );

  routes.admin(
    {
      ...common,
      id: "reseal",
      path: "/v1/admin/reseal",
      summary: "Put all that SQL keeps sealed under the first sealing key",
      answer: Count,
    },
    async () => ({ count: await resealAll(services.db, services.sealer) }),
  );
}
