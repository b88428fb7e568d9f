import { setImmediate as breathe } from "node:timers/promises";
import { ServiceError } from "@kilnbox/errors";
import type { Trace } from "@kilnbox/telemetry";
import { sameSecret } from "@kilnbox/transport";
import type { Services } from "../services.ts";
import { type FileGrant, signatureFor } from "./tokens.ts";

/** For all gateways together: a few seconds of one CPU. */
const TRIES_PER_MINUTE = 1_000_000;
/** What it costs to ask Redis which sandboxes there are, in tries. */
const SEARCH_COST = 500;

/** Finds the sandbox whose token signed a file's URL. Under E2B_SANDBOX_URL such a URL names none, so each live one is tried. */
export class SignedFiles {
  readonly #services: Services;
  #sandboxes = 0;

  constructor(services: Services) {
    this.#services = services;
  }

  async sandboxOf(grant: FileGrant, signature: string, named: string | undefined, trace: Trace): Promise<string> {
    // Clients match on these words.
    if (Number(grant.signature_expiration) < Date.now() / 1000)
      throw new ServiceError("unauthenticated", "signature is already expired");
    for (const [index, id] of (named ? [named] : await this.#candidates(grant, trace)).entries()) {
      if (sameSecret(signature, signatureFor(this.#services, id, grant))) return id;
      if (index % 500 === 499) await breathe();
    }
    throw new ServiceError("unauthenticated", "This URL is altered, or its sandbox has ended. Ask for a new one.");
  }

  async #candidates({ path = "" }: FileGrant, trace: Trace): Promise<string[]> {
    const { quotas, nodes, sandboxes } = this.#services.directory;
    const count = Math.min(TRIES_PER_MINUTE, SEARCH_COST + Math.ceil(this.#sandboxes * (1 + path.length / 1000)));
    const retryAfterMs = await quotas.take(
      { orgId: "", name: "signed-files", perMinute: TRIES_PER_MINUTE, count },
      trace,
    );
    if (retryAfterMs > 0)
      throw new ServiceError(
        "rate_limited",
        "Too many file URLs name no sandbox. Retry, or add the header E2b-Sandbox-Id.",
        { retryAfterMs },
      );
    const ids = (await Promise.all((await nodes.list()).map(({ report }) => sandboxes.idsOn(report.nodeId)))).flat();
    this.#sandboxes = ids.length;
    return ids;
  }
}
