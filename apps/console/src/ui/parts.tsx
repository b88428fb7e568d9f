import { type ReactNode, useState } from "react";
import { Link, useSearchParams } from "wouter";

interface Titled {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export const Page = ({ title, about, actions, children }: Titled): ReactNode => (
  <>
    <title>{`${title} · Kilnbox`}</title>
    <header className="heading">
      <div>
        <h1>{title}</h1>
        {about && <p>{about}</p>}
      </div>
      <div className="row">{actions}</div>
    </header>
    {children}
  </>
);

export const Section = ({ title, about, actions, children }: Titled): ReactNode => (
  <section className="section">
    <header className="heading">
      <div>
        <h2>{title}</h2>
        {about && <p>{about}</p>}
      </div>
      <div className="row">{actions}</div>
    </header>
    {children}
  </section>
);

const TONES = {
  good: ["running", "ready", "succeeded", "ok", "active", "final", "completed", "idle"],
  warning: [
    "starting",
    "pausing",
    "resuming",
    "draining",
    "building",
    "waiting",
    "working",
    "unreachable",
    "emulated",
    "suspended",
  ],
  bad: ["failed", "dead", "forbidden", "unauthenticated"],
};

export function Badge({ children: state }: { children: string }): ReactNode {
  const [tone = ""] = Object.entries(TONES).find(([, states]) => states.includes(state)) ?? [];
  return <span className={`badge ${tone}`}>{state}</span>;
}

export const Labels = ({ of }: { of: Record<string, string | undefined> }): ReactNode =>
  Object.entries(of).map(([key, value]) => (
    <span key={key} className="label">
      {key}={value}
    </span>
  ));

const [MOMENT, RELATIVE] = [
  new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" }),
  new Intl.RelativeTimeFormat("en"),
];
const STEPS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function Time({
  at,
  exact,
  otherwise = "Never",
}: {
  at: string | null | undefined;
  exact?: boolean;
  otherwise?: string;
}): ReactNode {
  if (!at) return <span className="muted">{otherwise}</span>;
  const [ms, moment] = [Date.parse(at) - Date.now(), MOMENT.format(new Date(at))];
  const step = STEPS.find(([, length]) => Math.abs(ms) >= length);
  const relative = step
    ? RELATIVE.format(Math.round(ms / step[1]), step[0])
    : ms > 5000
      ? "in under a minute"
      : "just now";
  return (
    <time dateTime={at} title={moment}>
      {exact ? moment : relative}
    </time>
  );
}

export const Facts = ({ of, tiles }: { of: Record<string, ReactNode>; tiles?: boolean }): ReactNode => (
  <dl className={tiles ? "facts tiles" : "facts"}>
    {Object.entries(of).map(
      ([name, value]) =>
        value && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

export const Output = ({ children }: { children: string }): ReactNode => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: A region that scrolls must be in reach of the keyboard.
  <pre className="output" tabIndex={0}>
    {/* biome-ignore lint/suspicious/noControlCharactersInRegex: These are a terminal's colours. */}
    {children.replace(/\u001b\[[\d;]*[A-Za-z]/g, "")}
  </pre>
);

export function Copyable({ children }: { children: string }): ReactNode {
  const [copied, setCopied] = useState<string>();
  return (
    <div className="copyable">
      <Output>{children}</Output>
      {navigator.clipboard && (
        <button type="button" onClick={() => navigator.clipboard.writeText(children).then(() => setCopied(children))}>
          {copied === children ? "Copied" : "Copy"}
        </button>
      )}
    </div>
  );
}

const reveal = (link: HTMLElement | null): void => void link?.parentElement?.scrollTo({ left: link.offsetLeft - 120 });

export function Tabs({
  label,
  current,
  links,
}: {
  label: string;
  current: string;
  links: Record<string, string>;
}): ReactNode {
  return (
    <nav className="tabs" aria-label={label}>
      {Object.entries(links).map(([name, href]) => (
        <Link
          key={name}
          href={href}
          ref={name === current ? reveal : undefined}
          aria-current={name === current ? "page" : undefined}
        >
          {name}
        </Link>
      ))}
    </nav>
  );
}

export const Meter = ({
  label,
  used,
  limit,
  children,
}: {
  label: string;
  used: number;
  limit?: number | null;
  children: ReactNode;
}): ReactNode => (
  <span className="meter">
    {children}
    {typeof limit === "number" && <progress aria-label={label} value={used} max={limit || 1} />}
  </span>
);

/** A piece of a view's state that is kept in its URL. */
export function useParameter(name: string, fallback = ""): [string, (value: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(location.search);
    if (value === fallback) next.delete(name);
    else next.set(name, value);
    setParameters(next, { replace: true });
  }
  return [parameters.get(name) ?? fallback, set];
}

export function Choice({
  label,
  options,
  state: [value, set],
}: {
  label: string;
  options: Record<string, string>;
  state: [string, (value: string) => void];
}): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => set(event.target.value)}>
      {Object.entries(options).map(([each, name]) => (
        <option key={each} value={each}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** For a filter that the server applies, so that it is asked once the text is whole. */
export function Filter({
  label,
  state: [value, set],
}: {
  label: string;
  state: [string, (value: string) => void];
}): ReactNode {
  return (
    <input
      key={value}
      aria-label={label}
      placeholder={label}
      defaultValue={value}
      onBlur={(event) => set(event.target.value.trim())}
      onKeyDown={(event) => event.key === "Enter" && set(event.currentTarget.value.trim())}
    />
  );
}

export const ShownOnce = ({ children }: { children: string }): ReactNode => (
  <>
    <p>Copy this now. It won't be shown again.</p>
    <Copyable>{children}</Copyable>
  </>
);
