import { hasCode } from "@kilnbox/errors";

const CHECK_EVERY_MS = 1000;

/** Refuses an organization that is suspended or deleted. */
export type RequireActive = (orgId: string) => Promise<void>;

export const endsAccess = (error: unknown): boolean =>
  hasCode(error, "unauthenticated", "forbidden", "organization_suspended");

/** Says when a right has ended, for a connection that may outlast it. A check that can't be made cuts nothing. */
export function recheck(check: () => Promise<unknown>, ended: (error: unknown) => void): Disposable {
  const timer = setInterval(() => check().catch((error: unknown) => endsAccess(error) && ended(error)), CHECK_EVERY_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
