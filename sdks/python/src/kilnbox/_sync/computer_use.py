# Generated from _async/computer_use.py by `npm run generate`. Don't edit it.
"""The computer-use tools of Anthropic's and OpenAI's APIs, on a sandbox's desktop. Neither maker's package is needed."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from kilnbox._openai_actions import from_openai
from kilnbox._sync.desktop import Desktop
from kilnbox._wire import seconds
from kilnbox.errors import InvalidRequestError
from kilnbox.types import Duration


def _fields_of(item: Mapping[str, Any] | BaseModel) -> Mapping[str, Any]:
    return item.model_dump(exclude_none=True) if isinstance(item, BaseModel) else item


class AnthropicComputer:
    """`settle` is how long the screen is given to change before the screenshot that follows an action."""

    def __init__(self, desktop: Desktop, *, settle: Duration = 0.5) -> None:
        self.toolset = {"type": "computer_toolset_20260801"}
        self._desktop = desktop
        self._settle = {"action": "wait", "duration": seconds(settle)}

    def tool(self) -> dict[str, Any]:
        """For `tools`, with models from before the toolset."""
        size = self._desktop.size()
        screen = {"display_width_px": size.width, "display_height_px": size.height}
        return {"type": "computer_20251124", "name": "computer", "enable_zoom": True, **screen}

    def run(self, tool_use: Mapping[str, Any] | BaseModel) -> dict[str, Any]:
        """Gives the `tool_result` block. A bad action is answered with an error that the model can mend."""
        use = _fields_of(tool_use)
        toolset = {"toolset_name": use["toolset_name"]} if use.get("toolset_name") else {}
        result = {"type": "tool_result", "tool_use_id": use["id"], **toolset}
        action = {**use["input"], "action": use["name"]} if toolset else use["input"]
        looks = action.get("action") in ("screenshot", "zoom", "cursor_position")
        try:
            done = self._desktop.act([action] if looks else [action, self._settle], screenshot=not looks)
        except InvalidRequestError as error:
            return {**result, "content": [{"type": "text", "text": error.detail}], "is_error": True}
        if image := done.screenshot or done.results[0].image:
            source = {"type": "base64", "media_type": "image/png", "data": image}
            return {**result, "content": [{"type": "image", "source": source}]}
        return {**result, "content": [{"type": "text", "text": str(done.results[0].coordinate)}]}


class OpenAIComputer:
    def __init__(self, desktop: Desktop, *, settle: Duration = 0.5) -> None:
        self.tool = {"type": "computer"}
        self._desktop = desktop
        self._settle = {"action": "wait", "duration": seconds(settle)}

    def preview_tool(self) -> dict[str, Any]:
        """For `tools`, with the model `computer-use-preview`."""
        size = self._desktop.size()
        screen = {"display_width": size.width, "display_height": size.height}
        return {"type": "computer_use_preview", "environment": "linux", **screen}

    def run(self, computer_call: Mapping[str, Any] | BaseModel) -> dict[str, Any]:
        """Gives the `computer_call_output` item. Its `pending_safety_checks` are left for you to acknowledge."""
        call = _fields_of(computer_call)
        asked = call.get("actions") or ([call["action"]] if call.get("action") else [])
        actions = [own for each in asked for own in from_openai(each)]
        done = self._desktop.act([*actions, self._settle] if actions else [], screenshot=True)
        output = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{done.screenshot}"}
        return {"type": "computer_call_output", "call_id": call["call_id"], "output": output}
