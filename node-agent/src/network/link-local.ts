import { existsSync } from "node:fs";

/**
 * The commands for `ip -batch` that keep a link from getting a link-local IPv6 address. The address would appear two seconds after
 * the link is up, and Chromium drops its requests when an address appears. A kernel without IPv6 refuses the setting.
 */
export function withoutLinkLocalAddress(link: string): string[] {
  return existsSync("/proc/sys/net/ipv6") ? [`link set ${link} addrgenmode none`] : [];
}
