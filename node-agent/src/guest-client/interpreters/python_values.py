"""A cell's values as JSON that loses nothing. This file, python_charts.py and python.py are run as one program, in that order."""

import sys

# Or a user's json.py would be imported in place of Python's. IPython puts the working folder back, further down.
del sys.path[0]

import datetime
import json
import math
from typing import Any

MAX_TABLE_ROWS = 1000
# JSON's readers round a larger one.
MAX_EXACT_INTEGER = 2**53 - 1


def timestamp(value: datetime.datetime) -> str:
    if value.tzinfo:
        return timestamp(value.astimezone(datetime.timezone.utc).replace(tzinfo=None)) + "Z"
    is_finer = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
    return value.isoformat() if is_finer else value.isoformat(timespec="milliseconds")


def plain(value: Any) -> Any:
    """What JSON can't hold exactly becomes text. What is missing becomes null."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if numpy and isinstance(value, numpy.ndarray) and value.ndim:
        return [plain(each) for each in value]
    if numpy and isinstance(value, (numpy.datetime64, numpy.timedelta64)):
        return None if numpy.isnat(value) else str(value)
    if numpy and isinstance(value, (numpy.generic, numpy.ndarray)):
        value = value.item()
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return None
    if isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= MAX_EXACT_INTEGER else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else json.dumps(value)
    if isinstance(value, dict):
        return {name if isinstance(name, str) else json.dumps(plain(name)).strip('"'): plain(each) for name, each in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(each) for each in value]
    if isinstance(value, datetime.datetime):
        return timestamp(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def table_of(frame: Any) -> dict[str, Any]:
    shown = frame.head(MAX_TABLE_ROWS)
    rows = list(shown.itertuples(name=None))
    return {"columns": list(shown.columns), "index": [row[0] for row in rows], "data": [row[1:] for row in rows]}
