import { z } from "zod";

/** The Unix sockets in a sandbox's desktop: its helper's, and those of its two VNC servers. */
export const DesktopSocket = z.enum(["control", "view", "view-only"]);
export type DesktopSocket = z.infer<typeof DesktopSocket>;
