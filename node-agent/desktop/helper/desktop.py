"""The calls that the gateway makes. packages/core/src/session/desktop-call.ts is the other end."""

import socket
import time
from typing import Any

import clipboard
from actions import Actions, Wait
from answered import Answered
from browser import Browser
from fault import Fault
from polling import wait_until
from recordings import Recordings
from screen import Screen
from windows import list_windows, panel_ids
from x_connection import XConnection

Json = dict[str, Any]

# The host name of a microVM that is about to be saved as a template.
TEMPLATE_HOST = "template"
STILL_FOR_S, MAX_SETTLE_S = 0.1, 5


class Desktop:
    def __init__(self, browser_only: bool) -> None:
        self._browser_only = browser_only
        self._x = XConnection()
        self._screen = Screen(self._x)
        self._actions = Actions(self._screen)
        self._answered = Answered()
        self._recordings = Recordings()
        self.browser = Browser(self._x)

    def await_drawn(self) -> None:
        wait_until(lambda: self._x.read(self._x.root, "_NET_SUPPORTING_WM_CHECK"))
        if not self._browser_only:
            wait_until(lambda: panel_ids(self._x))
        else:
            self.browser.start()
            # Every clone of a template would have this Chromium's random numbers, and so its TLS keys. They keep only its warm files.
            if socket.gethostname() == TEMPLATE_HOST:
                self.browser.close()
        self._await_stillness()

    def answer(self, request: Json, wait: Wait) -> Json:
        call = request["call"]
        if self._browser_only and call in ("size", "screenshot", "actions", "windows") and self.browser.start()[1]:
            self._await_stillness()
        match call:
            case "size":
                return dict(zip(("width", "height"), self._x.size(), strict=True))
            case "resize":
                self._resize(request["width"], request["height"])
            case "screenshot":
                return {"image": self._screen.capture(request["format"], request.get("region"), request["scale"])}
            case "actions":
                return self._answered.once(request["id"], request["fingerprint"], lambda: self._act(request, wait))
            case "clipboard.read":
                return {"text": clipboard.read(request["maxBytes"])}
            case "clipboard.write":
                clipboard.write(request["text"])
            case "windows":
                return {"items": list_windows(self._x)}
            case "window.focus":
                self._actions.focus(request["id"])
            case "recordings":
                return {"items": self._recordings.list()}
            case "recording.start":
                return self._recordings.start(request)
            case "recording.get":
                return self._recordings.get(request["id"])
            case "recording.stop":
                return self._recordings.stop(request["id"])
            case "recording.delete":
                self._recordings.delete(request["id"])
            case "browser.start" | "browser.connect":
                return {"started": self.browser.start()[1]}
            case _:
                raise Fault("unsupported", f"This sandbox's desktop is too old for {call}. Create a new sandbox.")
        return {}

    def _act(self, request: Json, wait: Wait) -> Json:
        results = self._actions.run(request["actions"], wait)
        return {"results": results} | ({"screenshot": self._screen.capture()} if request["screenshot"] else {})

    def _resize(self, width: int, height: int) -> None:
        with self._actions.turn:
            if self._x.size() == (width, height):
                return
            if running := self._recordings.running_id():
                raise Fault("recording_in_progress", f"The recording {running} has a fixed size. Stop it first.")
            self._screen.resize(width, height)
            self._await_stillness()

    def _await_stillness(self) -> None:
        """No program says when it has finished drawing."""
        deadline, before = time.monotonic() + MAX_SETTLE_S, ""
        while (now := self._screen.capture()) != before and time.monotonic() < deadline:
            before = now
            time.sleep(STILL_FOR_S)
