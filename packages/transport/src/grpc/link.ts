import { constants, type Http2Session, type Http2Stream } from "node:http2";

const PING_EVERY_MS = 5000;
const PING_TIMEOUT_MS = 25_000;
const WINDOW_BYTES = 2 ** 30;
/** Node takes 1,000 cancelled calls for an attack, and ends the connection with all that is on it. */
const MAX_RESETS = 900;
/** Well short of where stream numbers run out. */
const MAX_CALLS = 2 ** 29;

/** Either end of a connection. A call may wait on a command for hours, so only pings can tell that its peer has gone. */
export class Link<Session extends Http2Session> {
  readonly session: Session;
  readonly #calls = { made: 0, open: 0, reset: 0 };
  #retired = false;

  constructor(session: Session) {
    this.session = session;
    let overdue: NodeJS.Timeout | undefined;
    const timer = setInterval(() => {
      if (this.#calls.open === 0 || overdue || session.connecting || session.destroyed) return;
      overdue = setTimeout(() => session.destroy(new Error("Its pings aren't answered")), PING_TIMEOUT_MS).unref();
      session.ping(() => {
        clearTimeout(overdue);
        overdue = undefined;
      });
    }, PING_EVERY_MS).unref();
    session.once("remoteSettings", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
    session.once("close", () => clearInterval(timer)).on("error", () => {});
  }

  /** Whether it can take another call, even if all that are open should be cancelled. */
  get hasRoom(): boolean {
    const { made, open, reset } = this.#calls;
    return !this.session.closed && !this.session.destroyed && open + reset < MAX_RESETS && made < MAX_CALLS;
  }

  count(stream: Http2Stream): void {
    const calls = this.#calls;
    calls.made++;
    calls.open++;
    stream.on("close", () => {
      if (stream.rstCode !== constants.NGHTTP2_NO_ERROR) calls.reset++;
      if (--calls.open === 0 && this.#retired) this.session.destroy();
    });
  }

  /** Ends it once its calls have. */
  retire(): void {
    this.#retired = true;
    if (this.#calls.open === 0) this.session.destroy();
  }
}
