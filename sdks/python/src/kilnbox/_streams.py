"""Reading server-sent events, and keeping a bounded part of an output."""

import codecs
import json
from typing import Any, NamedTuple

from kilnbox.errors import from_problem


class ServerEvent(NamedTuple):
    name: str
    id: str
    data: Any


class EventParser:
    """Reads events as the gateway writes them. One that is cut short is never given."""

    def __init__(self) -> None:
        self._rest = bytearray()

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        searched = max(0, len(self._rest) - 1)
        self._rest += chunk
        end = self._rest.rfind(b"\n\n", searched)
        if end < 0:
            return []
        blocks = self._rest[:end].decode().split("\n\n")
        del self._rest[: end + 2]
        fields = [dict(line.partition(": ")[::2] for line in block.split("\n")) for block in blocks]
        return [ServerEvent(f["event"], f.get("id", ""), json.loads(f["data"])) for f in fields if "event" in f]


def checked(event: ServerEvent) -> ServerEvent:
    if event.name == "problem":
        raise from_problem(event.data)
    return event


class KeptOutput:
    """One stream's first quarter and last three quarters of `limit` bytes, so that memory stays flat."""

    def __init__(self, limit: int) -> None:
        self._head = limit // 4
        self._limit = limit
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._kept = bytearray()
        self._total = 0

    def add(self, data: bytes) -> str:
        """Gives the text that is new, with no character cut in two. Empty data ends the stream."""
        self._total += len(data)
        self._kept += data
        if len(self._kept) > 2 * self._limit:
            self._trim()
        return self._decoder.decode(data, final=not data)

    def finish(self) -> tuple[bytes, int]:
        """Gives what was kept, and how many bytes were left out."""
        self._trim()
        return bytes(self._kept), self._total - len(self._kept)

    def _trim(self) -> None:
        del self._kept[self._head : self._head + max(0, len(self._kept) - self._limit)]
