"""Presses keys by their keysyms.

A keysym that is on no key is put on one of the multimedia keys for a moment. A window reads the new layout only when it next runs, so the
layout is never changed again until the window has read the keys that were pressed.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile

from Xlib import XK, X

from x_connection import XConnection

# After so many keys, the window is given time to catch up.
MAX_BATCH = 128
KEYCODES = range(8, 256)
# They are side by side, so one request changes them all. A window takes milliseconds over each change.
MEDIA_KEYCODES = range(208, 256)
# Chromium takes 225 for its Search key, whatever is on it.
LENT_KEYCODES = [keycode for keycode in MEDIA_KEYCODES if keycode != 225]

# The keycodes to hold for a keysym: its own, after Shift if it needs that.
Layout = dict[int, list[int]]


class Keyboard:
    def __init__(self, x: XConnection) -> None:
        self._x = x

    def type(self, keysyms: list[int], check_wanted: Callable[[], None]) -> None:
        with self._without_caps_lock(), self._lending() as lend:
            done = 0
            while done < len(keysyms):
                check_wanted()
                batch = keysyms[done : done + MAX_BATCH]
                layout = lend(batch)
                for keysym in takewhile(layout.__contains__, batch):
                    self._press(layout[keysym])
                    self._release(layout[keysym])
                    done += 1
                self._x.await_focused_window()

    @contextmanager
    def holding(self, chord: list[int]) -> Iterator[None]:
        if not chord:
            yield
            return
        with self._lending() as lend:
            layout = lend(chord)
            keycodes = list(dict.fromkeys(keycode for keysym in chord for keycode in layout[keysym]))
            self._press(keycodes)
            try:
                yield
            finally:
                self._release(keycodes)
                self._x.display.sync()

    def _press(self, keycodes: list[int]) -> None:
        for keycode in keycodes:
            self._x.display.xtest_fake_input(X.KeyPress, keycode)

    def _release(self, keycodes: list[int]) -> None:
        for keycode in reversed(keycodes):
            self._x.display.xtest_fake_input(X.KeyRelease, keycode)

    @contextmanager
    def _lending(self) -> Iterator[Callable[[list[int]], Layout]]:
        """Its function gives a layout with as many of the keysyms as there is room for, the first ones first."""
        display, changed = self._x.display, False
        # A user or a viewer may have changed the layout since the last call.
        rows = dict(zip(KEYCODES, display.get_keyboard_mapping(KEYCODES.start, len(KEYCODES)), strict=True))
        # Backwards, so that the lowest key with a keysym wins.
        fixed = [(keycode, row) for keycode, row in reversed(rows.items()) if keycode not in MEDIA_KEYCODES]
        plain = {row[0]: [keycode] for keycode, row in fixed}
        layout = {row[1]: [*plain.get(XK.XK_Shift_L, []), keycode] for keycode, row in fixed} | plain

        def lend(keysyms: list[int]) -> Layout:
            nonlocal changed
            missing = (keysym for keysym in dict.fromkeys(keysyms) if keysym not in layout)
            lent = dict(zip(LENT_KEYCODES, missing, strict=False))
            if lent:
                changed = True
                # Twice, or X would put a capital letter's small one on the key.
                display.change_keyboard_mapping(
                    MEDIA_KEYCODES.start, [[lent.get(each, 0)] * 2 for each in MEDIA_KEYCODES]
                )
                self._x.await_focused_window()
            return layout | {keysym: [keycode] for keycode, keysym in lent.items()}

        try:
            yield lend
            if changed:
                self._x.await_focused_window()
        finally:
            if changed:
                display.change_keyboard_mapping(MEDIA_KEYCODES.start, [rows[keycode] for keycode in MEDIA_KEYCODES])
                display.flush()

    @contextmanager
    def _without_caps_lock(self) -> Iterator[None]:
        def toggle() -> None:
            with self.holding([XK.XK_Caps_Lock] if was_on else []):
                pass

        was_on = self._x.root.query_pointer().mask & X.LockMask
        toggle()
        try:
            yield
        finally:
            toggle()
