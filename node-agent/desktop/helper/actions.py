"""The actions of the computer-use tool. The gateway has checked their shape. Keys and points are checked here."""

import threading
import time
from collections.abc import Callable
from typing import Any

from Xlib import X

import keysyms
from fault import Fault
from keyboard import Keyboard
from screen import Screen, require_on_screen, require_region
from x_connection import XConnection

Action = dict[str, Any]
# Waits for so many seconds, and raises if the caller has left.
Wait = Callable[[float], None]

LEFT = 1
# The button, and how many times it is pressed.
CLICKS = {
    "left_click": (LEFT, 1),
    "middle_click": (2, 1),
    "right_click": (3, 1),
    "double_click": (LEFT, 2),
    "triple_click": (LEFT, 3),
}
WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}
# Chromium takes two clicks in the same millisecond for one.
BETWEEN_CLICKS_MS = 10
# Drag and drop begins only once a window has seen the pointer move with the button down.
DRAG_STEPS, DRAG_STEP_S = 12, 0.015


class Actions:
    def __init__(self, screen: Screen) -> None:
        self._x = XConnection()
        self._keyboard = Keyboard(self._x)
        self._screen = screen
        self.turn = threading.Lock()

    def run(self, actions: list[Action], wait: Wait) -> list[Action]:
        """Does none if any is wrong. One caller's actions are never mixed with another's."""
        with self.turn:
            size = self._x.size()
            for index, action in enumerate(actions):
                try:
                    self._check(action, size)
                except Fault as fault:
                    raise Fault(fault.code, f"actions.{index}: {fault} No action was done.") from fault
            results: list[Action] = []
            for index, action in enumerate(actions):
                wait(0)
                try:
                    results.append(self._do(action, wait) or {})
                except Fault as fault:
                    raise Fault(fault.code, f"actions.{index}: {fault} The actions before it were done.") from fault
                self._x.await_window_manager()
            return results

    def focus(self, window_id: int) -> None:
        from_pager = 2
        with self.turn:
            if window_id not in list(self._x.read(self._x.root, "_NET_CLIENT_LIST")):
                raise Fault("not_found", f"There is no window {window_id}. List the windows for their ids.")
            self._x.tell_window_manager(self._x.window(window_id), "_NET_ACTIVE_WINDOW", from_pager)
            # The second round is for the focus event that the first one caused.
            answered = [self._x.await_window_manager() for _ in range(2)]
            if not any(answered):
                raise Fault(
                    "desktop_failed", "The window manager doesn't answer. Try again when the sandbox is less busy."
                )

    def _check(self, action: Action, size: tuple[int, int]) -> None:
        for name in ("start_coordinate", "coordinate"):
            if name in action:
                require_on_screen(action[name], size)
        if "region" in action:
            require_region(action["region"], size)
        if action["action"] == "type":
            keysyms.of_text(action["text"])
        elif action.get("text"):
            keysyms.of_chords(action["text"])

    def _do(self, action: Action, wait: Wait) -> Action | None:
        match action["action"]:
            case "screenshot":
                return {"image": self._screen.capture()}
            case "zoom":
                return {"image": self._screen.zoom(action["region"])}
            case "cursor_position":
                pointer = self._x.root.query_pointer()
                return {"coordinate": [pointer.root_x, pointer.root_y]}
            case "wait":
                wait(action["duration"])
            case "type":
                self._keyboard.type(keysyms.of_text(action["text"]), lambda: wait(0))
            case "key":
                for chord in keysyms.of_chords(action["text"]) * action.get("repeat", 1):
                    wait(0)
                    with self._keyboard.holding(chord):
                        pass
            case _:
                held = (
                    [keysym for chord in keysyms.of_chords(action["text"]) for keysym in chord]
                    if action.get("text")
                    else []
                )
                with self._keyboard.holding(held):
                    self._do_with_keys_held(action, wait)
        return None

    def _do_with_keys_held(self, action: Action, wait: Wait) -> None:
        name = action["action"]
        if name == "left_click_drag":
            self._drag(action.get("start_coordinate"), action["coordinate"])
            return
        if "coordinate" in action:
            self._move(*action["coordinate"])
        if name in CLICKS:
            self._click(*CLICKS[name])
        elif name == "scroll":
            self._click(WHEEL[action["scroll_direction"]], action["scroll_amount"])
        elif name in ("left_mouse_down", "left_mouse_up"):
            self._x.display.xtest_fake_input(X.ButtonPress if name == "left_mouse_down" else X.ButtonRelease, LEFT)
        elif name == "hold_key":
            self._x.display.sync()
            wait(action["duration"])

    def _move(self, x: int, y: int) -> None:
        self._x.display.xtest_fake_input(X.MotionNotify, x=x, y=y)

    def _click(self, button: int, times: int) -> None:
        """The X server keeps the pace. In a busy sandbox, a wait here could last long enough to split a triple click."""
        for each in range(times):
            self._x.display.xtest_fake_input(X.ButtonPress, button, time=BETWEEN_CLICKS_MS if each > 0 else 0)
            self._x.display.xtest_fake_input(X.ButtonRelease, button)
        self._x.display.sync()

    def _drag(self, start: list[int] | None, end: list[int]) -> None:
        pointer = self._x.root.query_pointer()
        x, y = start or (pointer.root_x, pointer.root_y)
        self._move(x, y)
        self._x.display.xtest_fake_input(X.ButtonPress, LEFT)
        for step in range(1, DRAG_STEPS + 1):
            self._x.await_window_manager()
            time.sleep(DRAG_STEP_S)
            self._move(x + (end[0] - x) * step // DRAG_STEPS, y + (end[1] - y) * step // DRAG_STEPS)
        self._x.await_window_manager()
        time.sleep(DRAG_STEP_S)
        self._x.display.xtest_fake_input(X.ButtonRelease, LEFT)
