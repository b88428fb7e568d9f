import { hasCode } from "@kilnbox/errors";

const CHECK_EVERY_MS = 1000;

/** Says when a right has ended, for a connection that may outlast it. A check that can't be made cuts nothing. */
export function recheck(check: () => Promise<unknown>, ended: (error: unknown) => void): Disposable {
  const timer = setInterval(
    () => check().catch((error: unknown) => hasCode(error, "unauthenticated", "forbidden") && ended(error)),
    CHECK_EVERY_MS,
  );
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
