import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { readCache } from "@kilnbox/core/read-cache";
import { dial } from "@kilnbox/core/session/dial";
import type { SessionServices } from "@kilnbox/core/session/session";
import type { TcpAddress } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { startSpan } from "@kilnbox/telemetry";
import { requireAllowed } from "../../auth/address-ranges.ts";
import { recheck } from "../../auth/recheck.ts";
import type { Services } from "../services.ts";

const MAX_AGE_MS = 500;

type ForwarderServices = SessionServices & Pick<Services, "tcpAddresses" | "keyless" | "signedUrls">;

/** Carries connections to raw TCP addresses into their sandboxes. Raw TCP has no way to say why it refuses, so it just closes. */
export class TcpForwarder {
  readonly #services: ForwarderServices;
  readonly #cache: ReturnType<typeof readCache<TcpAddress>>;

  constructor(services: ForwarderServices) {
    this.#services = services;
    // A refusal isn't kept, so a new address works at once through every gateway.
    this.#cache = readCache(MAX_AGE_MS, async (port) => {
      const address = await services.tcpAddresses.at(Number(port));
      if (address && address.expiresAtMs > Date.now()) return address;
      throw new ServiceError("unauthenticated", "This port leads nowhere.");
    });
  }

  async carry(socket: Socket, port: number, client: string): Promise<void> {
    const { id, orgId, sandboxId, targetPort, allowFrom, expiresAtMs } = await this.#services.keyless.lookUp(
      client,
      () => this.#cache.memo(String(port)),
    );
    requireAllowed(allowFrom, client);
    const isStill = async (): Promise<void> => {
      await this.#services.signedUrls.requireValid({ orgId, sandboxId, urlId: id, expiresAtMs });
      if ((await this.#cache.memo(String(port))).id !== id)
        throw new ServiceError("unauthenticated", "This address has ended.");
    };
    await isStill();
    using _watch = recheck(isStill, () => socket.destroy());
    const [span, gone] = [startSpan("tcp connect", undefined, "server"), new AbortController()];
    socket.once("close", () => gone.abort());
    const caller = { org: { id: orgId }, trace: span.trace, signal: gone.signal, idempotencyKey: undefined };
    const session = { services: this.#services, caller, sandboxId };
    const connection = await dial(session, { port: targetPort, passive: false }).finally(() => span.end());
    try {
      await Promise.all([pipeline(socket, connection), pipeline(connection, socket)]);
    } finally {
      connection.destroy();
    }
  }
}
