"""The windows that a user would see in a task bar."""

from contextlib import suppress
from typing import Any

from Xlib.error import XError

from x_connection import XConnection

MAX_WINDOWS, MAX_TITLE_CHARACTERS = 1000, 1000


def panel_ids(x: XConnection) -> list[int]:
    dock, stack = x.display.get_atom("_NET_WM_WINDOW_TYPE_DOCK"), x.read(x.root, "_NET_CLIENT_LIST_STACKING")
    return [each for each in stack if dock in list(x.read(x.window(each), "_NET_WM_WINDOW_TYPE"))]


def list_windows(x: XConnection) -> list[dict[str, Any]]:
    """The topmost comes first."""
    hidden, focused, found = panel_ids(x), x.focused_id(), []
    for window_id in x.read(x.root, "_NET_CLIENT_LIST_STACKING")[::-1][:MAX_WINDOWS]:
        if window_id not in hidden:
            # It may have closed meanwhile.
            with suppress(XError):
                found.append(_describe(x, window_id) | {"focused": window_id == focused})
    return found


def _describe(x: XConnection, window_id: int) -> dict[str, Any]:
    window = x.window(window_id)
    geometry, corner = window.get_geometry(), x.root.translate_coords(window, 0, 0)

    def text(name: str) -> str:
        return bytes(x.read(window, name)).decode(errors="replace")[:MAX_TITLE_CHARACTERS]

    return {
        "id": window_id,
        "title": text("_NET_WM_NAME") or text("WM_NAME"),
        "app": text("WM_CLASS").rstrip("\0").rpartition("\0")[2],
        "x": corner.x,
        "y": corner.y,
        "width": geometry.width,
        "height": geometry.height,
    }
