"""Turns key names and text into X keysyms."""

import ctypes
import re

from Xlib import XK

from fault import Fault

_X11 = ctypes.CDLL("libX11.so.6")
_X11.XStringToKeysym.restype = ctypes.c_ulong
MAX_KEYS = 32
UNICODE_KEYSYMS = 0x01000000
CONTROL_CHARACTERS = {"\n": XK.XK_Return, "\r": XK.XK_Return, "\t": XK.XK_Tab}

# xdotool's short names, and the other spellings that models use. They are matched in any case.
ALIASES = {
    "ctrl": "Control_L",
    "control": "Control_L",
    "alt": "Alt_L",
    "option": "Alt_L",
    "shift": "Shift_L",
    "super": "Super_L",
    "cmd": "Super_L",
    "win": "Super_L",
    "meta": "Super_L",
    "enter": "Return",
    "esc": "Escape",
    "del": "Delete",
    "pageup": "Page_Up",
    "pagedown": "Page_Down",
    "capslock": "Caps_Lock",
    "arrowup": "Up",
    "arrowdown": "Down",
    "arrowleft": "Left",
    "arrowright": "Right",
} | {name[3:].lower(): name[3:] for name in vars(XK) if name.startswith("XK_")}


def of_character(character: str) -> int:
    point = ord(character)
    if character in CONTROL_CHARACTERS:
        return CONTROL_CHARACTERS[character]
    if point < 0x20 or 0x7F <= point < 0xA0 or 0xD800 <= point < 0xE000:
        raise Fault("invalid_request", f"U+{point:04X} isn't text, so it can't be typed. Press a key for it instead.")
    return point if point <= 0xFF else UNICODE_KEYSYMS + point


def of_text(text: str) -> list[int]:
    return [of_character(character) for character in text.replace("\r\n", "\n")]


def of_name(name: str) -> int:
    if len(name) == 1:
        return of_character(name)
    for spelling in (name, ALIASES.get(name.lower(), "")):
        if re.fullmatch(r"\w+", spelling, re.ASCII) and (keysym := _X11.XStringToKeysym(spelling.encode())):
            return int(keysym)
    raise Fault(
        "invalid_request",
        f'There is no key named "{name[:40]}". Use xdotool\'s names, such as Return, Page_Down, F5 or ctrl+shift+t.',
    )


def of_chords(text: str) -> list[list[int]]:
    """`ctrl+a Delete` is two chords. In `ctrl++`, the second plus is a key."""
    chords = [[of_name(name) for name in re.split(r"(?<=[^+])\+(?=.)", chord)] for chord in text.split() or [text]]
    if sum(map(len, chords)) > MAX_KEYS:
        raise Fault("invalid_request", f"An action may name {MAX_KEYS} keys. Split it, or type the text.")
    return chords
