import { isDeepStrictEqual } from "node:util";
import { shellQuote } from "../terminal.ts";
import { flagName, SETTINGS, type Setting, type UpFlags, withoutDefaults } from "./settings.ts";

const DURATIONS: Setting[] = ["forgetAfter", "keepDeleted", "keepUsage", "queueTimeout", "stripePeriod"];
const HIDDEN = "***";

/** A URL's user, password and query may all hold secrets. */
function withoutSecrets(url: string): string {
  return url.replace(/\/\/.*@/s, `//${HIDDEN}@`).replace(/\?.*/s, `?${HIDDEN}`);
}

function valueText(name: Setting, value: NonNullable<UpFlags[Setting]>): string {
  if (name === "stripeKey" || name === "oidcClientSecret") return HIDDEN;
  if (name === "databaseUrl" || name === "store") return withoutSecrets(String(value));
  if (DURATIONS.includes(name)) return `${Number(value) / 1000}s`;
  if (name === "tcpPorts") return Object.values(value).join("-");
  if (typeof value === "boolean") return value ? "on" : "off";
  if (typeof value !== "object") return shellQuote(String(value));
  return shellQuote((Array.isArray(value) ? value : Object.entries(value).map((pair) => pair.join("="))).join(","));
}

/** One phrase for each setting that differs, such as "--nodes from 1 to 2". */
export function describeChanges(before: UpFlags, after: UpFlags): string[] {
  return SETTINGS.filter((name) => !isDeepStrictEqual(before[name], after[name])).map((name) => {
    const [from, to] = [before[name], after[name]].map((value) =>
      value === undefined ? "its default" : valueText(name, value),
    );
    return `--${flagName(name)} from ${from} to ${to}`;
  });
}

/** The settings that are in force though they aren't defaults and weren't given this time, written as flags. */
export function describeKept(flags: UpFlags, given: Partial<UpFlags>): string[] {
  const chosen = withoutDefaults(flags);
  return SETTINGS.flatMap((name) => {
    const value = chosen[name];
    if (value === undefined || isDeepStrictEqual(value, withoutDefaults({ ...flags, [name]: given[name] })[name]))
      return [];
    return value === true ? `--${flagName(name)}` : `--${flagName(name)} ${valueText(name, value)}`;
  });
}
