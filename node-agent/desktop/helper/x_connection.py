"""A connection to the X server, and ways to wait until its other clients have caught up."""

import select
import time
from collections.abc import Callable, Sequence
from typing import Any

import Xlib.threaded  # noqa: F401  # Importing it makes connections safe to share between threads.
from Xlib import X
from Xlib.display import Display
from Xlib.error import XError
from Xlib.protocol.event import ClientMessage
from Xlib.xobject.drawable import Window

from fault import Fault

TO_WINDOW_MANAGER = X.SubstructureRedirectMask | X.SubstructureNotifyMask
LOOK_EVERY_S = 0.05
WINDOW_MANAGER_TIMEOUT_S = 5
WINDOW_TIMEOUT_S = 30
# For a window that can't say when it has read its keys.
UNANSWERING_WINDOW_S = 0.1


class XConnection:
    def __init__(self) -> None:
        self.display = Display()
        # A window can close at any moment, so requests about it fail as a matter of course.
        self.display.set_error_handler(lambda *_: None)
        self.root = self.display.screen().root
        self._own = self.root.create_window(0, 0, 1, 1, 0, X.CopyFromParent, event_mask=X.PropertyChangeMask)
        self._pings = 0

    def size(self) -> tuple[int, int]:
        geometry = self.root.get_geometry()
        return geometry.width, geometry.height

    def window(self, window_id: int) -> Window:
        return self.display.create_resource_object("window", window_id)

    def read(self, window: Window, name: str) -> Sequence[int]:
        """A property's bytes or numbers. It is empty if the property or the window isn't there."""
        try:
            found = window.get_full_property(self.display.get_atom(name), X.AnyPropertyType)
        except XError:
            return b""
        return found.value if found else b""

    def focused_id(self) -> int:
        return next(iter(self.read(self.root, "_NET_ACTIVE_WINDOW")), 0)

    def tell_window_manager(self, window: Window, name: str, *data: int) -> None:
        self.root.send_event(self._message(window, name, *data), event_mask=TO_WINDOW_MANAGER)

    def await_window_manager(self) -> bool:
        """It holds each click until it has moved the focus. It works in order, so an answer shows that it has done that."""
        extents = self.display.get_atom("_NET_FRAME_EXTENTS")
        self._discard_events()
        self.tell_window_manager(self._own, "_NET_REQUEST_FRAME_EXTENTS")
        return self._await(
            lambda event: event.type == X.PropertyNotify and event.atom == extents, WINDOW_MANAGER_TIMEOUT_S
        )

    def await_focused_window(self) -> None:
        """Waits until the window with the focus has read all that was sent to it."""
        ping, window = self.display.get_atom("_NET_WM_PING"), self.window(self.focused_id())
        if ping not in list(self.read(window, "WM_PROTOCOLS")):
            time.sleep(UNANSWERING_WINDOW_S)
            return
        self._pings += 1

        def is_answer(event: Any) -> bool:
            return event.type == X.ClientMessage and list(event.data[1][:2]) == [ping, self._pings]

        self.root.change_attributes(event_mask=X.SubstructureNotifyMask)
        try:
            window.send_event(self._message(window, "WM_PROTOCOLS", ping, self._pings, window.id))
            deadline = time.monotonic() + WINDOW_TIMEOUT_S
            while not self._await(is_answer, LOOK_EVERY_S) and self.read(window, "WM_STATE"):
                if time.monotonic() > deadline:
                    raise Fault(
                        "desktop_failed",
                        f"The window with the focus read no keys for {WINDOW_TIMEOUT_S} s. Close it, or focus another.",
                    )
        finally:
            self.root.change_attributes(event_mask=X.NoEventMask)
            self.display.flush()

    def _message(self, window: Window, name: str, *data: int) -> ClientMessage:
        padded = [*data, 0, 0, 0, 0, 0][:5]
        return ClientMessage(window=window, client_type=self.display.get_atom(name), data=(32, padded))

    def _discard_events(self) -> None:
        while self.display.pending_events():
            self.display.next_event()

    def _await(self, matches: Callable[[Any], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        self.display.flush()
        while True:
            while self.display.pending_events():
                if matches(self.display.next_event()):
                    return True
            if not select.select([self.display], [], [], max(0, deadline - time.monotonic()))[0]:
                return False
