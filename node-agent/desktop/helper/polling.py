"""Waiting for a program that doesn't say when it is ready."""

import math
import time
from collections.abc import Callable


def wait_until(is_done: Callable[[], object], timeout_s: float = math.inf) -> None:
    """It looks less often as time passes, so that on a slow host it leaves the CPU to the program that it waits for."""
    began = time.monotonic()
    while not is_done():
        waited = time.monotonic() - began
        if waited > timeout_s:
            raise TimeoutError
        time.sleep(max(0.01, waited / 20))
