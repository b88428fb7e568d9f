import { LIMITS } from "@kilnbox/model";
import { z } from "zod";

export const AllowFrom = z
  .array(z.union([z.cidrv4(), z.cidrv6(), z.ipv4(), z.ipv6()], "Give an IP address or range, such as 203.0.113.0/24"))
  .min(1)
  .max(LIMITS.maxAllowFrom)
  .meta({ description: "Only clients at these IP addresses, or in these ranges, may use it." });
