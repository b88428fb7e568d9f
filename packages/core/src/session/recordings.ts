import { Recording, type RecordingRequest } from "@kilnbox/api-schema/desktop";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { z } from "zod";
import { callDesktop } from "./desktop-call.ts";
import type { FileName } from "./files.ts";
import { identityOf } from "./node-command.ts";
import type { Session } from "./session.ts";

const FOLDER = "/var/lib/kilnbox-desktop/recordings";

/** An id becomes part of a file's name. */
function checked(id: string): string {
  if (/^v[0-9a-f]{19}$/.test(id)) return id;
  throw new ServiceError("not_found", "That isn't a recording's id. List the recordings for their ids.");
}

export function startRecording(session: Session, request: RecordingRequest): Promise<Recording> {
  const [{ id }, { maxRecordings }] = [identityOf(session.caller, "v", request), LIMITS];
  return callDesktop(session, { call: "recording.start", id, maxRecordings, ...request }, Recording);
}

export async function listRecordings(session: Session): Promise<Recording[]> {
  return (await callDesktop(session, { call: "recordings" }, z.object({ items: z.array(Recording) }))).items;
}

export const stopRecording = async (session: Session, id: string): Promise<Recording> =>
  callDesktop(session, { call: "recording.stop", id: checked(id) }, Recording);

export async function deleteRecording(session: Session, id: string): Promise<void> {
  await callDesktop(session, { call: "recording.delete", id: checked(id) }, z.object({}));
}

/** The MP4 of a recording that has stopped. */
export async function recordingFile(session: Session, id: string): Promise<FileName> {
  const { state } = await callDesktop(session, { call: "recording.get", id: checked(id) }, Recording);
  if (state === "stopped") return { path: `${FOLDER}/${id}.mp4`, user: "root" };
  throw new ServiceError("recording_in_progress", `The recording ${id} is under way. Stop it first.`);
}
