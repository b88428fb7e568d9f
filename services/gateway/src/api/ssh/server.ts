import { addAbortListener, setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS, newId } from "@kilnbox/model";
import ssh2, { type AuthContext, type Connection, type ServerConfig } from "ssh2";
import { networkOf } from "../../auth/address-limit.ts";
import { Tally } from "../../auth/tally.ts";
import { describeError } from "../../http/problem.ts";
import type { Services, SshAccess, SshEndpoint } from "../services.ts";
import { forward } from "./forwards.ts";
import type { HostKey } from "./host-key.ts";
import { Link } from "./link.ts";
import { SessionChannel } from "./sessions.ts";
import { answerAttempts, identify, type SignInServices } from "./sign-in.ts";
import { perform, type Visit, type VisitServices } from "./visit.ts";

const MAX_SIGN_IN_BYTES = 256 * 1024;
/** How long a client gets to read why it was cut off. */
const LINGER_MS = 1000;

/** Those that Node does natively and cheaply, since a stranger can ask for a key exchange. Compression could be a bomb. */
const ALGORITHMS: ServerConfig["algorithms"] = {
  // ssh2 takes a pattern here, though its types don't.
  kex: { remove: /^diffie-hellman/ } as never,
  cipher: ["aes128-gcm@openssh.com", "aes256-gcm@openssh.com", "aes128-ctr", "aes256-ctr"],
  hmac: ["hmac-sha2-256-etm@openssh.com", "hmac-sha2-256"],
  compress: ["none"],
};

type SshServices = SignInServices & VisitServices & Pick<Services, "log">;

/** Speaks SSH for every sandbox, so that none needs an sshd. */
export class SshServer implements SshEndpoint {
  readonly publicKey: string;
  readonly #services: SshServices;
  readonly #server: ssh2.Server;
  readonly #waiting = new WeakMap<object, (client: Connection) => void>();
  readonly #strangers = new Tally(LIMITS.maxSshSignInsPerAddress, LIMITS.maxSshSignIns);
  readonly #connections = new Tally(LIMITS.maxSshConnections);

  constructor(services: SshServices, { privateKey, publicKey }: HostKey) {
    this.publicKey = publicKey;
    this.#services = services;
    this.#server = new ssh2.Server({ hostKeys: [privateKey], algorithms: ALGORITHMS, ident: "Kilnbox" }, (client) =>
      this.#waiting.get(Reflect.get(client, "_sock"))?.(client),
    );
  }

  accept(socket: Duplex, address: string, known?: (username: string) => SshAccess): void {
    const stranger = this.#strangers.take(networkOf(address));
    if (!stranger) return void socket.destroy();
    const [signedIn, closed] = [new AbortController(), new AbortController()];
    setMaxListeners(0, closed.signal);
    const untilClosed = (held: Disposable): Disposable => addAbortListener(closed.signal, () => held[Symbol.dispose]());
    const timer = setTimeout(() => socket.destroy(), LIMITS.sshSignInTimeoutMs);
    let receivedBytes = 0;
    const countInput = ({ length }: Buffer): void => {
      receivedBytes += length;
      if (receivedBytes > MAX_SIGN_IN_BYTES) socket.destroy();
    };
    addAbortListener(signedIn.signal, () => {
      stranger[Symbol.dispose]();
      clearTimeout(timer);
      socket.off("data", countInput);
    });
    socket.once("end", () => socket.destroy());
    socket.once("close", () => {
      signedIn.abort();
      closed.abort();
    });

    this.#waiting.set(socket, (client) => {
      const explain = (error: unknown): string =>
        describeError(error, { requestId: newId("r"), quiet: closed.signal.aborted }, this.#services.log).detail;
      const cut = (): void => {
        closed.abort();
        client.end();
        setTimeout(() => socket.destroy(), LINGER_MS).unref();
      };
      const admit = async (attempt: AuthContext): Promise<void> => {
        const access = known?.(attempt.username) ?? (await identify(this.#services, attempt, address));
        if (!access) return;
        const visit = { ...access, services: this.#services, address, signal: closed.signal, explain };
        await perform(visit, "sshSignIn", visit, async () => {
          const place = this.#connections.take(access.actor.orgId);
          if (place) return untilClosed(place);
          throw new ServiceError(
            "quota_exceeded",
            `Your organization has ${LIMITS.maxSshConnections} SSH connections to this gateway. Close one.`,
          );
        });
        closed.signal.throwIfAborted();
        if (access.watch) untilClosed(access.watch(cut));
        signedIn.abort();
        this.#serveChannels(visit, client, socket);
      };
      client.on("error", cut).on("rekey", () => signedIn.signal.aborted || socket.destroy());
      answerAttempts(client, admit, explain);
    });
    // It pauses the socket until it is ready to read, so our own listener takes nothing from it.
    this.#server.injectSocket(socket as Socket);
    socket.on("data", countInput);
  }

  #serveChannels(visit: Visit, client: Connection, socket: Duplex): void {
    const link = new Link(socket, client, this.#services.buffers.counterFor(visit.actor.orgId));
    const sessions = new Set<SessionChannel>();
    let forwards = 0;
    const isFull = (): boolean => visit.signal.aborted || sessions.size + forwards >= LIMITS.maxSshChannels;
    visit.signal.addEventListener("abort", () => {
      for (const session of sessions) session.close();
    });
    client.on("session", (accept, reject) => {
      if (isFull()) return reject();
      const ssh = accept();
      const session = new SessionChannel(visit, link, ssh);
      sessions.add(session);
      // ssh2 never forgets a session that ran nothing, so that one keeps its place.
      ssh.on("close", () => session.hasRun && sessions.delete(session));
    });
    client.on("tcpip", (accept, reject, destination) => {
      if (isFull()) return reject();
      forwards++;
      forward(visit, link, destination, { accept, reject })
        .catch(() => {})
        .finally(() => forwards--);
    });
  }
}
