import { isIP, isIPv4 } from "node:net";
import { resolve } from "node:path";
import { domainToASCII } from "node:url";
import type { Isolation, SandboxSettings } from "@kilnbox/sdk";
import { InvalidArgumentError, Option } from "commander";

export const TIERS = ["shared", "dedicated", "hardened"] as const satisfies Isolation[];
export const DEFAULT_DATA_DIR = "/var/lib/kilnbox";

const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function positive(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above zero, with no unit.");
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function durationMs(text: string): number {
  const [, amount, unit = ""] = /^(\d*\.?\d+) ?(ms|s|m|h|d)$/.exec(text) ?? [];
  const ms = Math.round(Number(amount) * (MS_PER_UNIT[unit] ?? Number.NaN));
  if (ms > 0) return ms;
  throw new InvalidArgumentError("Give a duration with its unit, such as 500ms, 30s, 5m, 2h or 1d.");
}

/** A date or a time, which the gateway checks, or a duration that is counted from now, back or forward. */
export function instant(direction: 1 | -1): (text: string) => string {
  return (text) => (/^\d{4}-/.test(text) ? text : new Date(Date.now() + direction * durationMs(text)).toISOString());
}

export function keyValue(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Give it as KEY=VALUE.");
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

/** As in docker, a name alone takes its value from our own environment. */
export function variable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  if (text.includes("=")) return keyValue(text, earlier);
  const value = process.env[text];
  if (value === undefined) throw new InvalidArgumentError(`${text} isn't set here. Give it as ${text}=VALUE.`);
  return { ...earlier, [text]: value };
}

/** Lets a repeatable flag take a list, which is the only way to repeat it in a variable. */
export function commaSeparated<T>(parse: (text: string, earlier?: T) => T): (text: string, earlier?: T) => T {
  return (text, earlier) => {
    const [first = "", ...others] = text.split(",").map((item) => item.trim());
    return others.reduce((all, item) => parse(item, all), parse(first, earlier));
  };
}

export type Mounts = NonNullable<SandboxSettings["volumes"]>;

export function mount(text: string, earlier: Mounts = []): Mounts {
  const [, name, path, mode] = /^([^:]+):(\/.*?)(?::(ro|rw))?$/.exec(text) ?? [];
  if (!name || !path) throw new InvalidArgumentError("Give it as NAME:/PATH, or NAME:/PATH:ro.");
  return [...earlier, { name, path, readOnly: mode === "ro" }];
}

export const IMAGES = ["base", "code-interpreter", "docker", "builder", "desktop", "browser", "agents"];

/** By TIER for the base image, and by IMAGE/TIER for another. */
export type Pools = Record<string, number>;

export function poolSize(text: string, earlier: Pools = {}): Pools {
  const [, image = "base", tier, count = ""] = /^(?:([^/]*)\/)?([^=]*)=(.*)$/.exec(text) ?? [];
  if (!IMAGES.includes(image) || !TIERS.some((each) => each === tier)) {
    throw new InvalidArgumentError(
      `Give it as TIER=N or IMAGE/TIER=N. The tiers are ${TIERS.join(", ")}, and the images ${IMAGES.join(", ")}.`,
    );
  }
  return { ...earlier, [image === "base" ? `${tier}` : `${image}/${tier}`]: wholeNumber(0, 1000)(count) };
}

export function poolList(pools: Pools = {}): { image: string; isolation: Isolation; target: number }[] {
  return Object.entries(pools).flatMap(([name, target]) => {
    const [tier, image = "base"] = name.split("/").reverse();
    return TIERS.filter((each) => each === tier).map((isolation) => ({ image, isolation, target }));
  });
}

export function httpOrigin(text: string): string {
  if (/^https?:\/\/[^\s?#@]+$/.test(text) && URL.canParse(text)) return text.replace(/\/+$/, "");
  throw new InvalidArgumentError("Give an http or https URL, such as https://sandboxes.example.com.");
}

export function overcommit(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [, name, factor = ""] = /^(cpu|memory|disk)=(.*)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Give it as cpu=N, memory=N or disk=N.");
  return { ...earlier, [name]: positive(factor) };
}

/** These go into firewall rules, so nothing but an address gets past here. */
export function ipv4Range(text: string, earlier: string[] = []): string[] {
  const [, address = "", bits = "32"] = /^([\d.]+)(?:\/(\d\d?))?$/.exec(text) ?? [];
  if (!isIPv4(address) || Number(bits) > 32)
    throw new InvalidArgumentError("Give an IPv4 address or range, such as 10.1.2.0/24.");
  return [...earlier, `${address}/${Number(bits)}`];
}

export function dataDirOption(): Option {
  const folder = (text: string): string => {
    if (text === "") throw new InvalidArgumentError("Give a folder.");
    return resolve(text);
  };
  return new Option("--data-dir <dir>", "the local cluster's folder")
    .env("KILNBOX_DATA_DIR")
    .argParser(folder)
    .default(DEFAULT_DATA_DIR);
}

export const jsonOption = (): Option => new Option("--json", "print JSON, for programs");

export const listed = (text: string, earlier: string[] = []): string[] => [...earlier, text];

export const portNumber = wholeNumber(1, 65_535);

export function domain(text: string): string {
  const name = domainToASCII(text.replace(/^\*?\./, "")).replace(/\.$/, "");
  if (/^[a-z0-9-]+(\.[a-z0-9-]+)*$/.test(name) && !isIPv4(name)) return name;
  throw new InvalidArgumentError("Give a domain, such as preview.example.com.");
}

export function ipRange(text: string, earlier: string[] = []): string[] {
  const [, address = "", bits = "0"] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  if (isIP(address) && Number(bits) <= (isIPv4(address) ? 32 : 128)) return [...earlier, text];
  throw new InvalidArgumentError("Give an IP address or range, such as 10.1.2.0/24.");
}

/** A flag that can also be given as KILNBOX_ and its name. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`KILNBOX_${option.name().toUpperCase().replaceAll("-", "_")}`);
}
