"""The Chromium that `cdpUrl` leads to."""

import subprocess
import threading
from pathlib import Path

from devtools import DOWNLOADS, DevTools
from fault import Fault
from polling import wait_until
from windows import list_windows
from x_connection import XConnection

PROFILE = Path("/home/user/.config/kilnbox-browser")
# Chromium reads its pipe from descriptor 3, and writes to 4.
COMMAND = f"exec chromium --remote-debugging-pipe --user-data-dir={PROFILE} --log-level=3 --start-maximized about:blank 3<&0 4>&1 </dev/null >&2"
START_TIMEOUT_S = 240


class Browser:
    def __init__(self, x: XConnection) -> None:
        self._x = x
        self._starting = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], DevTools] | None = None

    def start(self) -> tuple[DevTools, bool]:
        """Also says whether it had to be started."""
        with self._starting:
            if self._running and not self._running[1].closed:
                return self._running[1], False
            self._reap()
            Path(DOWNLOADS).mkdir(exist_ok=True)
            # The lock names a host, and a copy of a sandbox has another name.
            for lock in PROFILE.glob("Singleton*"):
                lock.unlink()
            process = subprocess.Popen(["sh", "-c", COMMAND], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            threading.Thread(target=process.wait, daemon=True).start()
            assert process.stdin and process.stdout
            self._running = process, DevTools(process.stdin, process.stdout)
            try:
                self._await_window(self._running[1])
            except OSError as error:
                process.kill()
                raise Fault(
                    "desktop_failed",
                    "Chromium didn't start. Give the sandbox more memory, or read /run/kilnbox-desktop/log.",
                ) from error
            return self._running[1], True

    def close(self) -> None:
        if self._running:
            self._running[0].terminate()
        self._reap()

    def _reap(self) -> None:
        if self._running:
            self._running[0].wait()
            self._running = None

    def _await_window(self, devtools: DevTools) -> None:
        def is_open() -> bool:
            tabs = [target for target in devtools.call("Target.getTargets")["targetInfos"] if target["type"] == "page"]
            return bool(tabs) and any(window["app"].lower() == "chromium" for window in list_windows(self._x))

        wait_until(is_open, START_TIMEOUT_S)
