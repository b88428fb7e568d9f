import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { queries, useLoad } from "./load.ts";
import logo from "./logo.svg";
import { signIn, signInMethods } from "./session.ts";
import { Failure } from "./ui/loaded.tsx";

export const RETURN_TO = "kilnbox.returnTo";

export const Door = ({ title, children }: { title: string; children: ReactNode }): ReactNode => (
  <main className="door">
    <title>{title}</title>
    <div className="card">
      <img src={logo} alt="" width={40} height={40} />
      <h1>{title}</h1>
      {children}
    </div>
  </main>
);

export function SignIn({ failure }: { failure: unknown }): ReactNode {
  const methods = useLoad(["methods"], signInMethods, false);
  const { mutate, error, isPending } = useMutation({ mutationFn: signIn, onSuccess: () => queries.resetQueries() });
  return (
    <Door title="Sign in to Kilnbox">
      <Failure error={error ?? failure} />
      {methods.data?.oidc && (
        <a
          className="button primary"
          href="/console/oidc/start"
          onClick={() => sessionStorage.setItem(RETURN_TO, location.pathname + location.search)}
        >
          Continue with single sign-on
        </a>
      )}
      <form
        onSubmit={(event) => {
          event.preventDefault();
          mutate({ key: String(new FormData(event.currentTarget).get("key")) });
        }}
      >
        <div className="field">
          <label htmlFor="key">API key or admin key</label>
          <input id="key" name="key" type="password" placeholder="kb_…" autoComplete="off" required />
        </div>
        <button type="submit" className={methods.data?.oidc ? "" : "primary"} aria-busy={isPending}>
          Sign in
        </button>
      </form>
      <p className="muted">
        Or run <code>kilnbox console</code>, which signs you in.
      </p>
    </Door>
  );
}
