import { Component, type ReactNode, Suspense, useEffect, useMemo, useRef, useState } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { isPassing, useLoad } from "./load.ts";
import logo from "./logo.svg";
import { admin, OrgContext, orgOf } from "./org.ts";
import { ACCOUNT, OPERATOR, type PageEntry, WORK } from "./pages.ts";
import { type Membership, type Session, signOut } from "./session.ts";
import { Action } from "./ui/action.tsx";
import { Empty, Failure, Loading } from "./ui/loaded.tsx";
import { Choice, Page } from "./ui/parts.tsx";

const [LAST_ORG, THEME] = ["kilnbox.org", "kilnbox.theme"];

class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state = { error: undefined };
  static getDerivedStateFromError = (error: unknown): { error: unknown } => ({ error });
  override render(): ReactNode {
    return this.state.error ? <Failure error={this.state.error} /> : this.props.children;
  }
}

function Links({ title, base, pages }: { title?: string; base: string; pages: PageEntry[] }): ReactNode {
  const [here] = useLocation();
  return (
    <div className="links">
      {title && <span>{title}</span>}
      {pages.map(
        ({ name, path }) =>
          name && (
            <Link key={path} href={base + path} aria-current={here.startsWith(base + path) ? "page" : undefined}>
              {name}
            </Link>
          ),
      )}
    </div>
  );
}

function Theme(): ReactNode {
  const state = useState(localStorage.getItem(THEME) ?? "light dark");
  const [scheme] = state;
  useEffect(() => {
    document.documentElement.style.colorScheme = scheme;
    localStorage.setItem(THEME, scheme);
  }, [scheme]);
  return <Choice label="Theme" options={{ "light dark": "System", light: "Light", dark: "Dark" }} state={state} />;
}

const routesOf = (base: string, pages: PageEntry[]): ReactNode[] =>
  pages.map(({ path, Page }) => (
    <Route key={base + path} path={base + path}>
      <Page />
    </Route>
  ));

export function Shell({ session, trouble }: { session: Session; trouble: unknown }): ReactNode {
  const [here, go] = useLocation();
  const { data: memberships, error } = useLoad<Membership[]>(
    ["memberships", session.organizations],
    async (signal) =>
      session.operator
        ? (await admin().organizations({ signal })).map(({ id, name }) => ({ id, name, scopes: null }))
        : session.organizations,
    30_000,
  );
  const [, named] = /^\/o\/([^/]+)/.exec(here) ?? [];
  const wanted = named ?? localStorage.getItem(LAST_ORG) ?? "default";
  const membership = memberships?.find(({ id }) => id === wanted) ?? (named ? undefined : memberships?.[0]);
  const org = useMemo(() => membership && orgOf(membership), [membership]);
  useEffect(() => org && localStorage.setItem(LAST_ORG, org.id), [org]);
  const [menuOpenAt, setMenuOpenAt] = useState<string>();
  const main = useRef<HTMLElement>(null);
  if (!memberships) return <main>{error ? <Failure error={error} /> : <Loading />}</main>;

  return (
    <div className="shell">
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className={menuOpenAt === here ? "side open" : "side"}>
        <div className="brand">
          <img src={logo} alt="" width={24} height={24} /> Kilnbox
          <button
            type="button"
            aria-expanded={menuOpenAt === here}
            onClick={() => setMenuOpenAt(menuOpenAt === here ? undefined : here)}
          >
            Menu
          </button>
        </div>
        <nav aria-label="Main">
          {memberships.length > 0 && (
            <Choice
              label="Organization"
              options={{
                ...(!org && { "": "Choose…" }),
                ...Object.fromEntries(memberships.map(({ id, name }) => [id, name])),
              }}
              state={[org?.id ?? "", (id) => go(`/o/${id}/sandboxes`)]}
            />
          )}
          {org && <Links base={org.path("")} pages={WORK} />}
          {org && <Links title="Organization" base={org.path("")} pages={ACCOUNT} />}
          {session.operator && <Links title="Operator" base="/operator/" pages={OPERATOR} />}
        </nav>
        <div className="who">
          <span>{session.name}</span>
          <div className="row">
            <Theme />
            <Action run={signOut}>Sign out</Action>
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {isPassing(trouble) ? (
          <div role="status" className="notice warning">
            <strong>Reconnecting…</strong> What you see may be out of date.
          </div>
        ) : (
          <Failure error={trouble} />
        )}
        <OrgContext value={org}>
          <Boundary key={`${org?.id} ${here.split("/", 5)}`}>
            <Suspense fallback={<Loading />}>
              <Switch>
                {org && routesOf(org.path(""), [...WORK, ...ACCOUNT])}
                {routesOf("/operator/", OPERATOR)}
                {(org || session.operator) && (
                  <Route path="/">
                    <Redirect to={org ? org.path("sandboxes") : "/operator/organizations"} replace />
                  </Route>
                )}
                <Route>
                  <Page title={org ? "Not found" : "No access"}>
                    <Empty>
                      {org
                        ? "There is no such page."
                        : "You aren't a member of this organization, or it doesn't exist."}
                    </Empty>
                  </Page>
                </Route>
              </Switch>
            </Suspense>
          </Boundary>
        </OrgContext>
      </main>
    </div>
  );
}
