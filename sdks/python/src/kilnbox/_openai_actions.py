"""Turns the actions of OpenAI's computer tool into the desktop's."""

import math
from collections.abc import Mapping
from typing import Any

PIXELS_PER_WHEEL_CLICK = 120
CLICKS = {"left": "left_click", "right": "right_click", "wheel": "middle_click"}


def from_openai(action: Mapping[str, Any]) -> list[dict[str, Any]]:
    # OpenAI's models write every key in capitals, and mean no Shift by it.
    chord = "+".join("space" if key == " " else key.lower() for key in action.get("keys") or [])
    held = {"text": chord} if chord else {}

    def at(name: str, point: Mapping[str, Any] = action) -> dict[str, Any]:
        return {"action": name, "coordinate": [point["x"], point["y"]], **held}

    def scroll(pixels: int, back: str, forth: str) -> dict[str, Any]:
        amount = math.ceil(abs(pixels) / PIXELS_PER_WHEEL_CLICK)
        return {**at("scroll"), "scroll_direction": back if pixels < 0 else forth, "scroll_amount": amount}

    match action:
        case {"type": "click", "button": "back" | "forward" as button}:
            return [{"action": "key", "text": "alt+Left" if button == "back" else "alt+Right"}]
        case {"type": "click", "button": button}:
            return [at(CLICKS[button])]
        case {"type": "double_click"}:
            return [at("double_click")]
        case {"type": "move"}:
            return [at("mouse_move")]
        case {"type": "drag", "path": [start, end]}:
            return [{**at("left_click_drag", end), "start_coordinate": [start["x"], start["y"]]}]
        case {"type": "drag", "path": [start, *rest]}:
            moves = [at("mouse_move", point) for point in rest]
            return [at("left_mouse_down", start), *moves, {"action": "left_mouse_up", **held}]
        case {"type": "scroll", "scroll_x": x, "scroll_y": y}:
            return [scroll(y, "up", "down"), scroll(x, "left", "right")]
        case {"type": "keypress"}:
            return [{"action": "key", "text": chord}]
        case {"type": "type", "text": text}:
            return [{"action": "type", "text": text}]
        case {"type": "wait"}:
            return [{"action": "wait", "duration": 1}]
        case {"type": "screenshot"}:
            return []
    raise ValueError(f"The desktop has no action like {action!r}. Upgrade kilnbox, or handle that action yourself.")
