"""What calls give, beside the generated models. In a notebook these show as the output would."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from html import escape
from typing import Generic, Literal, TypeVar

from kilnbox import models
from kilnbox._wire import Model

Item = TypeVar("Item")
Value = TypeVar("Value")


def _as_html(text: str, *, error: bool = False) -> str:
    style = ' style="color: #c0392b"' if error else ""
    return f"<pre{style}>{escape(text)}</pre>" if text else ""


class CommandResult(models.ProcessExit):
    process_id: str
    stdout_bytes: bytes
    stderr_bytes: bytes
    omitted_bytes: int
    """How much was left out from the middle of a long output."""

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    def _repr_html_(self) -> str:
        ending = f"Exit code {self.exit_code}" if self.exit_code else ""
        return _as_html(self.stdout) + _as_html(self.stderr + ending, error=True)


class RichResult(models.CodeResultResult):
    """One value of a cell, in each form that it has. Images and PDFs are in base64."""

    def _repr_html_(self) -> str:
        for kind, image in [("png", self.png), ("jpeg", self.jpeg)]:
            if image:
                return f'<img src="data:image/{kind};base64,{escape(image)}">'
        if markup := self.html or self.svg:
            # The sandbox wrote it, so it must not run scripts in the notebook.
            return f'<iframe sandbox srcdoc="{escape(markup)}" style="width: 100%; height: 20em; border: 0"></iframe>'
        return _as_html(self.text or "")


class CodeResult(models.CodeResult):
    results: Sequence[RichResult]

    @property
    def text(self) -> str | None:
        """The value of the cell's last expression."""
        return next((result.text for result in self.results if result.main), None)

    def _repr_html_(self) -> str:
        failure = self.stderr + (self.error.traceback if self.error else "")
        shown = "".join(result._repr_html_() for result in self.results)
        return _as_html(self.stdout) + shown + _as_html(failure, error=True)


class Screenshot(bytes):
    """A PNG or a JPEG."""

    def _repr_png_(self) -> bytes | None:
        return bytes(self) if self.startswith(b"\x89PNG") else None

    def _repr_jpeg_(self) -> bytes | None:
        return None if self.startswith(b"\x89PNG") else bytes(self)


@dataclass(frozen=True)
class Output:
    """A piece of a process's output. `offset` is where to carry on from after it."""

    stream: Literal["stdout", "stderr"]
    data: bytes
    offset: int


@dataclass(frozen=True)
class Gap:
    """Output that the sandbox no longer keeps."""

    omitted_bytes: int
    offset: int


@dataclass(frozen=True)
class FileEvent:
    """A move is `rename` for the old path and `create` for the new. After `overflow`, some were missed."""

    type: str
    path: str


class Found(list[Item]):
    truncated = False
    """The search stopped at its limit or ran out of time, so there may be more."""


@dataclass(frozen=True)
class Socket:
    """Where to open a WebSocket, with a library of your choice."""

    url: str
    headers: dict[str, str] = field(repr=False)


class Event(Model):
    id: str
    type: str
    at: datetime
    org_id: str
    sandbox_id: str | None = None
    snapshot_id: str | None = None
    name: str | None = None
    metadata: dict[str, str]
    reason: str | None = None
    cursor: int
    """Give it as `after` to carry on from here."""


@dataclass
class Outcome(Generic[Item, Value]):
    """What `map_sandboxes` made of one input. It has a `value` unless it has an `error`."""

    input: Item
    value: Value | None = None
    error: Exception | None = None
    attempts: int = 0
    sandbox_id: str | None = None


@dataclass(frozen=True)
class Progress:
    done: int
    """With those that failed."""
    failed: int
    total: int


@dataclass(frozen=True)
class TurnResult:
    stop_reason: str
    text: str
    """All that the agent said in the turn."""
    failure: models.AgentFailure | None
