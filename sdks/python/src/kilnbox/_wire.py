"""How Python's names and values are written for the HTTP API."""

import os
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from pathlib import PurePath
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

# These are given in seconds, and the API takes milliseconds.
DURATIONS = {
    *["timeout", "ttl", "wait", "max_duration", "stall_timeout"],
    *["idle_timeout", "max_lifetime", "paused_ttl", "failed_ttl", "checkpoint_interval"],
}
# The keys in these are the user's, or are already as the API spells them.
VERBATIM = {"env", "metadata", "labels", "build_args", "actions", "rates_by_runtime", "rates_by_image"}


class Route(NamedTuple):
    method: str
    path: str
    query: tuple[str, ...]
    takes_json: bool
    takes_idempotency_key: bool


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


class Model(BaseModel):
    """An answer. Fields that a later server adds are kept in `model_extra`."""

    model_config = ConfigDict(alias_generator=camel, populate_by_name=True, extra="allow", defer_build=True)


def seconds(duration: float | timedelta) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def to_wire(fields: Mapping[str, Any]) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for name, value in fields.items():
        if name in DURATIONS and not isinstance(value, bool):
            written[f"{camel(name)}Ms"] = None if value is None else round(1000 * seconds(value))
        elif name in VERBATIM:
            written[camel(name)] = dict(value) if isinstance(value, Mapping) else value
        else:
            written[camel(name)] = _value_to_wire(value)
    return written


def _value_to_wire(value: object) -> object:
    if isinstance(value, Mapping):
        return to_wire(value)
    if isinstance(value, list | tuple):
        return [_value_to_wire(each) for each in value]
    if isinstance(value, datetime):
        # One with no zone is in local time, as everywhere in Python.
        return value.astimezone().isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return PurePath(value).as_posix()
    return value
