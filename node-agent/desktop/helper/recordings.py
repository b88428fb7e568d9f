"""Recordings of the screen, which ffmpeg writes to the sandbox's disk."""

import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from fault import Fault

FOLDER = Path("/var/lib/kilnbox-desktop/recordings")
# ffmpeg notices its size limit one second of video late, and then adds an index.
SIZE_MARGIN_BYTES = 4 << 20

Recording = dict[str, Any]


class Recordings:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[str, subprocess.Popen[bytes]] | None = None

    def running_id(self) -> str | None:
        return self._last[0] if self._last and self._last[1].poll() is None else None

    def list(self) -> list[Recording]:
        """Newest first."""
        files = sorted(FOLDER.glob("*.mp4"), key=lambda file: file.stat().st_mtime, reverse=True)
        return [self.get(file.stem) for file in files]

    def get(self, recording_id: str) -> Recording:
        running, file = self.running_id() == recording_id, FOLDER / f"{recording_id}.mp4"
        if not file.exists():
            raise Fault("not_found", f"There is no recording {recording_id}. List the recordings for their ids.")
        return {"id": recording_id, "state": "recording" if running else "stopped", "sizeBytes": file.stat().st_size}

    def start(self, request: dict[str, Any]) -> Recording:
        recording_id, file = request["id"], FOLDER / f"{request['id']}.mp4"
        with self._lock:
            # A repeat of the same request.
            if file.exists():
                return self.get(recording_id)
            if running := self.running_id():
                raise Fault("recording_in_progress", f"The recording {running} is under way. Stop it first.")
            if len(self.list()) >= request["maxRecordings"]:
                raise Fault("quota_exceeded", f"A sandbox may keep {request['maxRecordings']} recordings. Delete one.")
            FOLDER.mkdir(exist_ok=True)
            ffmpeg = subprocess.Popen(_command(request, file), stdin=subprocess.DEVNULL)
            self._last = recording_id, ffmpeg
            while not (file.exists() and file.stat().st_size > 0):
                if ffmpeg.poll() is not None:
                    file.unlink(missing_ok=True)
                    raise Fault("desktop_failed", "ffmpeg didn't start. Check that the sandbox's disk has room.")
                time.sleep(0.02)
            return self.get(recording_id)

    def stop(self, recording_id: str) -> Recording:
        with self._lock:
            if self._last and self._last[0] == recording_id:
                self._last[1].terminate()
                self._last[1].wait()
            return self.get(recording_id)

    def delete(self, recording_id: str) -> None:
        self.stop(recording_id)
        (FOLDER / f"{recording_id}.mp4").unlink(missing_ok=True)


def _command(request: dict[str, Any], file: Path) -> list[str]:
    fps, max_bytes = request["fps"], (request["maxSizeMb"] << 20) - SIZE_MARGIN_BYTES
    return [
        *f"ffmpeg -nostdin -loglevel error -f x11grab -framerate {fps} -probesize 32 -i :1".split(),
        # H.264 needs an even size. A pause leaves a gap in time, which mustn't be filled with frames.
        *"-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -fps_mode vfr -pix_fmt yuv420p".split(),
        *f"-c:v libx264 -preset ultrafast -tune zerolatency -g {fps} -maxrate 8M -bufsize 8M".split(),
        # The file plays even if ffmpeg is killed.
        *f"-movflags +hybrid_fragmented+frag_keyframe -flush_packets 1 -t {request['maxDurationMs']}ms -fs {max_bytes}".split(),
        str(file),
    ]
