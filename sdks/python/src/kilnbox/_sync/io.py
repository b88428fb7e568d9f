"""All that the blocking client does differently from the async one, which has its own io.py."""

import atexit
import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from typing import IO, Annotated, Any, TypeAlias, TypeVar

import httpx

from kilnbox._config import client_options
from kilnbox.errors import KilnboxError

T = TypeVar("T")
Result: TypeAlias = Annotated[T, "given as it is, and not awaited"]
Content = str | bytes | os.PathLike[str] | IO[bytes] | IO[str] | Iterable[bytes]
CHUNK_BYTES = 1 << 20
STOP_SECONDS = 5

sleep = time.sleep

# httpx looks at every connection of a client for each request, so each client here has one, and serves one call at a time.
_idle: list[httpx.Client] = []
# A child must not use its parent's connections.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _close() -> None:
    for each in _idle:
        each.close()


@contextmanager
def client() -> Generator[httpx.Client, None, None]:
    try:
        lent = _idle.pop()
    except IndexError:
        lent = httpx.Client(**client_options())
    try:
        yield lent
    finally:
        _idle.append(lent)


def send(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    return client.send(request, stream=True)


@contextmanager
def cleanup() -> Generator[None, None, None]:
    """For what must be undone after a failure or Ctrl-C. A second Ctrl-C gives it up."""
    with suppress(KilnboxError):
        yield


@contextmanager
def shielded() -> Generator[None, None, None]:
    yield


def tell(callback: Callable[[T], object] | None, value: T) -> None:
    if callback:
        callback(value)


def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


def pieces(content: Iterable[bytes]) -> Generator[bytes, None, None]:
    yield from content


def run_workers(count: int, work: Callable[[], None], stop: Callable[[], None]) -> None:
    """Runs `work` so many times at once. `stop` is called if one of them raises, or at Ctrl-C."""
    ended: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def guarded() -> None:
        try:
            work()
            ended.put(None)
        except BaseException as error:
            ended.put(error)

    # Daemons, since a thread can't be interrupted, and must not keep the program from ending.
    threads = [threading.Thread(target=guarded, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if failure := ended.get():
                raise failure
    except BaseException:
        with cleanup():
            stop()
            # One that was creating its sandbox deletes it as soon as it has it.
            deadline = time.monotonic() + STOP_SECONDS
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0, deadline - time.monotonic()))
            stop()
        raise
