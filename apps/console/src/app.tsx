import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { queries, useLoad } from "./load.ts";
import { readSession, signIn } from "./session.ts";
import { Shell } from "./shell.tsx";
import { Door, RETURN_TO, SignIn } from "./sign-in.tsx";
import { Failure, Loading } from "./ui/loaded.tsx";

const SSO_FAILURES = new Map([
  ["role", "None of your groups has a role in Kilnbox. Ask the operator to give one with --oidc-group."],
  ["expired", "The sign-in took too long, or began in another browser. Try again."],
  ["provider", "Single sign-on failed. Try again, or ask the operator to look in the gateway's log."],
]);

/** What a sign-in link, or the end of single sign-on, has put after the #. It is taken out of the address at once. */
function takeFragment(): { code: string | null; failure: string | undefined } {
  const fragment = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  return { code: fragment.get("code"), failure: SSO_FAILURES.get(fragment.get("error") ?? "") };
}

export function App(): ReactNode {
  const [{ code, failure }, setFragment] = useState(takeFragment);
  const { data: session, error } = useLoad(["session"], readSession, 5000);
  const forget = (): void => setFragment({ code: null, failure: undefined });
  const { mutate: follow, error: refusal } = useMutation({
    mutationFn: signIn,
    async onSuccess() {
      navigate(sessionStorage.getItem(RETURN_TO) ?? "/console/", { replace: true });
      sessionStorage.removeItem(RETURN_TO);
      forget();
      await queries.resetQueries();
    },
    onError: forget,
  });
  useEffect(() => {
    const read = (): void => setFragment(takeFragment());
    window.addEventListener("hashchange", read);
    return () => window.removeEventListener("hashchange", read);
  }, []);
  const isSignedOut = session === null;
  useEffect(() => void (code && isSignedOut && follow({ code })), [code, isSignedOut, follow]);

  if (session === undefined) return <main>{error ? <Failure error={error} /> : <Loading />}</main>;
  if (!session) return code ? <Loading /> : <SignIn failure={refusal ?? failure} />;
  // Any page can open a link, and must not be able to swap your account for its own unnoticed.
  if (code)
    return (
      <Door title="Switch account?">
        <p>You are signed in as {session.name}. Use this link only if you asked for it.</p>
        <button type="button" className="primary" onClick={() => follow({ code })}>
          Sign in with the link
        </button>
        <button type="button" onClick={forget}>
          Stay as I am
        </button>
      </Door>
    );
  return <Shell key={session.id} session={session} trouble={error ?? refusal} />;
}
