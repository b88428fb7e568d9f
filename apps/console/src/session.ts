import { type ConnectionOptions, type ConsoleSession, KilnboxError } from "@kilnbox/sdk";

// The session's other half is an HttpOnly cookie. Neither half opens anything alone.
const TOKEN = "kilnbox.token";

export interface Membership {
  id: string;
  name: string;
  /** Null is all of them. */
  scopes: string[] | null;
}

export type Session = ConsoleSession & { organizations: Membership[] };

export const connectionFor = (orgId = ""): Required<Pick<ConnectionOptions, "url" | "apiKey">> => ({
  url: location.origin,
  apiKey: `session.${localStorage.getItem(TOKEN)}.${orgId}`,
});

async function call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
  const headers = { authorization: `Bearer ${connectionFor().apiKey}` };
  const response = await fetch(`/v1/console/${path}`, { method, headers, body: JSON.stringify(body) }).catch(
    () => undefined,
  );
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok) return answer;
  throw new KilnboxError(
    answer?.code ? answer : { code: "connection_failed", detail: "The gateway can't be reached.", retryable: true },
  );
}

export const signInMethods = (): Promise<{ oidc: boolean }> => call("GET", "methods");

export async function signIn(proof: { key: string } | { code: string }): Promise<void> {
  localStorage.setItem(TOKEN, (await call<{ token: string }>("POST", "session", proof)).token);
}

export async function readSession(): Promise<Session | null> {
  if (!localStorage.getItem(TOKEN)) return null;
  return call<Session>("GET", "session").catch((error: unknown) => {
    if (error instanceof KilnboxError && error.code === "unauthenticated") return null;
    throw error;
  });
}

export async function signOut(): Promise<void> {
  await call("DELETE", "session");
  localStorage.removeItem(TOKEN);
  location.assign("/console/");
}
