"""All that the async client does differently from the blocking one, which has its own io.py."""

import inspect
import os
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import IO, Any, TypeVar

import anyio
import httpx
from anyio.lowlevel import RunVar

from kilnbox._config import CLEANUP_SECONDS, client_options
from kilnbox.errors import KilnboxError

T = TypeVar("T")
Result = Awaitable
Content = str | bytes | os.PathLike[str] | IO[bytes] | IO[str] | Iterable[bytes] | AsyncIterable[bytes]
CHUNK_BYTES = 1 << 20

sleep = anyio.sleep

# httpx looks at every connection of a client for each request, so each client here has one, and serves one call at a time.
_idle: RunVar[tuple[list[httpx.AsyncClient], AsyncGenerator[None, None]]] = RunVar("kilnbox")


async def _close_with_loop(clients: list[httpx.AsyncClient]) -> AsyncGenerator[None, None]:
    """An event loop finishes its generators as it ends, which is the only notice that it gives."""
    try:
        yield
    finally:
        for each in clients:
            await each.aclose()


@asynccontextmanager
async def client() -> AsyncGenerator[httpx.AsyncClient, None]:
    found = _idle.get(None)
    clients = found[0] if found else []
    if not found:
        closer = _close_with_loop(clients)
        _idle.set((clients, closer))
        await anext(closer)
    lent = clients.pop() if clients else httpx.AsyncClient(**client_options())
    try:
        yield lent
    finally:
        clients.append(lent)


async def send(client: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
    """Runs in a task of its own, since anyio can lose asyncio's cancellation of a task that is connecting."""
    answers: list[httpx.Response] = []
    failures: list[Exception] = []

    async def attempt(request: httpx.Request) -> None:
        try:
            answers.append(await client.send(request, stream=True))
        except Exception as error:
            failures.append(error)

    try:
        async with anyio.create_task_group() as group:
            group.start_soon(attempt, request)
    except BaseException:
        with shielded():
            for unread in answers:
                await unread.aclose()
        raise
    if failures:
        raise failures[0]
    return answers[0]


@contextmanager
def cleanup() -> Generator[None, None, None]:
    """For what must be undone after a failure or a cancellation. It can't be cancelled, and is given up in time."""
    with anyio.move_on_after(CLEANUP_SECONDS, shield=True), suppress(KilnboxError):
        yield


@contextmanager
def shielded() -> Generator[None, None, None]:
    with anyio.move_on_after(CLEANUP_SECONDS, shield=True):
        yield


async def tell(callback: Callable[[T], object] | None, value: T) -> None:
    if callback and inspect.isawaitable(answer := callback(value)):
        await answer


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    return await anyio.to_thread.run_sync(work, *arguments)


async def pieces(content: Iterable[bytes] | AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
    if isinstance(content, AsyncIterable):
        async for piece in content:
            yield piece
    else:
        for piece in content:
            yield piece


async def run_workers(count: int, work: Callable[[], Awaitable[None]], stop: Callable[[], Awaitable[None]]) -> None:
    """Runs `work` so many times at once. `stop` is called if one of them raises, or if this is cancelled."""
    failures: list[Exception] = []

    async def guarded(scope: anyio.CancelScope) -> None:
        try:
            await work()
        except Exception as error:
            failures.append(error)
            scope.cancel()

    try:
        async with anyio.create_task_group() as group:
            for _ in range(count):
                group.start_soon(guarded, group.cancel_scope)
        if failures:
            raise failures[0]
    except BaseException:
        with cleanup():
            await stop()
        raise
