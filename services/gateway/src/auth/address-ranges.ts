import { BlockList, isIP, isIPv6 } from "node:net";
import { ServiceError } from "@kilnbox/errors";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

/** Each range is an address, with or without `/BITS`. */
export function inRanges(ranges: string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [address = "", bits] of ranges.map((range) => range.split("/")))
    list.addSubnet(address, Number(bits ?? (isIPv6(address) ? 128 : 32)), familyOf(address));
  return (address) => ranges.length > 0 && isIP(address) > 0 && list.check(address, familyOf(address));
}

export function requireAllowed(allowFrom: string[] | null | undefined, address: string): void {
  if (allowFrom && !inRanges(allowFrom)(address))
    throw new ServiceError("forbidden", `Its allowFrom leaves out your address, ${address}. Ask for one that has it.`);
}
