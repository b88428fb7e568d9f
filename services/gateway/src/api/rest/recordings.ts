import { page } from "@kilnbox/api-schema/common";
import { Recording, RecordingRequest } from "@kilnbox/api-schema/desktop";
import * as recordings from "@kilnbox/core/session/recordings";
import { sendFile } from "../../http/file-transfer.ts";
import type { Routes } from "../../http/routes.ts";

const MP4 = "video/mp4";

export function recordingRoutes(routes: Routes): void {
  const [all, one] = ["/desktop/recordings", "/desktop/recordings/{recordingId}"];

  routes.inside(
    {
      id: "startRecording",
      method: "post",
      path: all,
      summary: "Start recording the screen",
      body: RecordingRequest,
      idempotent: true,
      status: 201,
      answer: Recording,
    },
    (session, { body }) => recordings.startRecording(session, body),
  );

  routes.inside(
    {
      id: "listRecordings",
      method: "get",
      path: all,
      summary: "List the recordings, newest first",
      status: 200,
      answer: page(Recording),
    },
    async (session) => ({ items: await recordings.listRecordings(session), nextCursor: null }),
  );

  routes.inside(
    {
      id: "stopRecording",
      method: "post",
      path: `${one}/stop`,
      summary: "Stop a recording",
      status: 200,
      answer: Recording,
    },
    (session, { param }) => recordings.stopRecording(session, param("recordingId")),
  );

  routes.inside(
    {
      id: "downloadRecording",
      audited: true,
      method: "get",
      path: one,
      summary: "Download a recording that has stopped, or a Range of it",
      status: 200,
      streams: MP4,
    },
    async (session, { param, http }) =>
      sendFile(http, session, await recordings.recordingFile(session, param("recordingId")), MP4),
  );

  routes.inside(
    { id: "deleteRecording", method: "delete", path: one, summary: "Delete a recording", status: 204 },
    (session, { param }) => recordings.deleteRecording(session, param("recordingId")),
  );
}
