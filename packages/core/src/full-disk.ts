import { hasCode } from "@kilnbox/errors";
import type { Services } from "./services.ts";

/** Deleting is how a full disk is freed, so a delete goes on without its event if there is no room for that. */
export const evenIfDiskIsFull = ({ log }: Pick<Services, "log">, addEvent: Promise<void>): Promise<void> =>
  addEvent.catch((err: unknown) => {
    if (!hasCode(err, "host_disk_full")) throw err;
    log.error({ err }, "a delete's event is lost, since the database's disk is full");
  });
