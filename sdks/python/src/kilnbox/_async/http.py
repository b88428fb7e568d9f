"""Calls to the HTTP API, by the ids that its OpenAPI document gives to routes."""

import os
import random
import re
import time
import uuid
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import httpx
from typing_extensions import Self

from kilnbox._async import io
from kilnbox._config import base_url, bearer
from kilnbox._routes import ROUTES
from kilnbox._streams import EventParser, ServerEvent, checked
from kilnbox._wire import Model, to_wire
from kilnbox.errors import ConnectionFailedError, KilnboxError, connection_failed, from_problem
from kilnbox.results import Socket
from kilnbox.types import Connection

M = TypeVar("M", bound=Model)

WAITS = [0.1, 0.2, 0.4, 0.8, 1.6, 3.2]
# A connection that lasted this long worked, and was cut by a limit on quiet ones.
HEALTHY_SECONDS = 5
# `from` is a word of Python's.
QUERY_NAMES = {"since": "from", "until": "to"}


class AsyncRetry:
    """Paces the attempts at one call."""

    def __init__(self) -> None:
        self._failures = 0
        self._started = time.monotonic()

    def progressed(self) -> None:
        self._failures = 0

    async def after(self, error: KilnboxError) -> None:
        """Waits for the next attempt, or raises the error if there should be none."""
        connected = not isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
        lasted = time.monotonic() - self._started > HEALTHY_SECONDS
        if isinstance(error, ConnectionFailedError) and connected and lasted:
            self.progressed()
        if not error.retryable or self._failures == len(WAITS):
            raise error
        await io.sleep(error.retry_after + WAITS[self._failures] * random.uniform(0.75, 1.25))
        self._failures += 1
        self._started = time.monotonic()


def _segment(value: object) -> str:
    """One that is empty, "." or ".." would lead to another route, so it becomes one that names nothing."""
    return "-" if value in ("", ".", "..") else quote(str(value), safe="")


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class AsyncHttp:
    """A cluster and a credential. Paths that start with `prefix` are sent to `base` without it."""

    base: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    prefix: str = ""
    bound: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def with_key(cls, connection: Connection, variable: str = "KILNBOX_API_KEY") -> Self:
        if unknown := connection.keys() - Connection.__annotations__.keys():
            raise TypeError(f"Unexpected argument {unknown.pop()!r}")
        url, key = base_url(connection.get("url")), bearer(connection.get("api_key"), variable)
        return cls(url, {**connection.get("headers", {}), "authorization": key})

    def bind(self, **parameters: object) -> Self:
        """Fixes parameters of the path."""
        return replace(self, bound={**self.bound, **to_wire(parameters)})

    def __call__(self, route_id: str, /, **arguments: object) -> "AsyncCall":
        """Puts each argument in the path, the query or the body. One that is None is left out."""
        route = ROUTES[route_id]
        given = to_wire({QUERY_NAMES.get(name, name): value for name, value in arguments.items() if value is not None})

        def fill(match: re.Match[str]) -> str:
            return _segment(self.bound[match[1]] if match[1] in self.bound else given.pop(match[1]))

        url = self.base + re.sub(r"\{(\w+)\}", fill, route.path.removeprefix(self.prefix))
        query = {name: given.pop(name) for name in list(given) if name in route.query or not route.takes_json}
        # A label is spelled out even if it is None, since dropping it would widen a bulk delete.
        labels = {f"metadata.{key}": value for key, value in query.pop("metadata", {}).items()}
        call = AsyncCall(route.method, url, query | labels, dict(self.headers), given if route.takes_json else None)
        call.is_repeatable = route.method != "POST"
        return call.with_key(uuid.uuid4().hex) if route.takes_idempotency_key else call


@dataclass(repr=False)
class AsyncCall:
    method: str
    url: str
    query: dict[str, object]
    headers: dict[str, str]
    body: dict[str, Any] | None
    content: io.Content | None = None
    is_repeatable: bool = False

    def with_key(self, idempotency_key: str | None) -> Self:
        if idempotency_key is not None:
            self.headers["idempotency-key"] = idempotency_key
        return self.repeatable()

    def repeatable(self) -> Self:
        """For a POST that is safe to repeat by its nature."""
        self.is_repeatable = True
        return self

    def with_fields(self, fields: Mapping[str, object]) -> Self:
        """Adds to the body, with None as null."""
        self.body = {**(self.body or {}), **to_wire(fields)}
        return self

    def with_content(self, content: io.Content) -> Self:
        self.content = content
        return self

    def socket(self) -> Socket:
        return Socket(re.sub("^http", "ws", self._full_url()), self.headers)

    @asynccontextmanager
    async def open(self) -> AsyncGenerator[httpx.Response, None]:
        """One attempt. Gives an answer that has succeeded, before its body is read."""
        # The origin alone, since a control URL's path is a secret.
        origin = "/".join(self.url.split("/", 3)[:3])
        content = self.content if isinstance(self.content, str | bytes | None) else _chunks_of(self.content)
        try:
            async with io.client() as client:
                request = client.build_request(
                    self.method, self._full_url(), headers=self.headers, json=self.body, content=content
                )
                response = await io.send(client, request)
                try:
                    if not response.is_success:
                        await response.aread()
                        raise _error_from(response, origin)
                    yield response
                finally:
                    with io.shielded():
                        await response.aclose()
        except httpx.TransportError as cause:
            raise connection_failed(f"The connection to {origin} failed ({cause or type(cause).__name__})") from cause

    async def send(self) -> httpx.Response:
        """Tries again for as long as that is safe and may help."""
        retry = AsyncRetry()
        while True:
            try:
                async with self.open() as response:
                    await response.aread()
                    return response
            except KilnboxError as error:
                if not self._may_repeat(error):
                    raise
                await retry.after(error)

    async def json(self) -> Any:
        return (await self.send()).json()

    async def to(self, model: type[M]) -> M:
        return model.model_validate_json((await self.send()).content)

    async def pages(self, model: type[M]) -> AsyncGenerator[M, None]:
        while True:
            page = await self.json()
            for item in page["items"]:
                yield model.model_validate(item)
            if not page.get("nextCursor"):
                return
            self.query["cursor"] = page["nextCursor"]

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        """The body, of any size. It is tried again only until the first of it has come."""
        retry, begun = AsyncRetry(), False
        while True:
            try:
                async with self.open() as response:
                    async for chunk in response.aiter_bytes():
                        begun = True
                        yield chunk
                return
            except KilnboxError as error:
                if begun:
                    raise
                await retry.after(error)

    async def events(self) -> AsyncGenerator[ServerEvent, None]:
        """One attempt."""
        parser = EventParser()
        async with self.open() as response:
            async for chunk in response.aiter_bytes():
                for event in parser.feed(chunk):
                    yield checked(event)

    async def resumed_events(self, position: str | None, *, endless: bool = True) -> AsyncGenerator[ServerEvent, None]:
        """Picks a cut stream up after its last event. Unless it is `endless`, a stream that just ends is complete."""
        retry = AsyncRetry()
        while True:
            if position is not None:
                self.headers["last-event-id"] = position
            try:
                async with aclosing(self.events()) as events:
                    async for event in events:
                        if event.id and event.id != position:
                            retry.progressed()
                            position = event.id
                        yield event
                        if event.name == "end":
                            return
                if not endless:
                    return
                raise connection_failed("The stream ended early")
            except KilnboxError as error:
                await retry.after(error)

    def _may_repeat(self, error: KilnboxError) -> bool:
        if not isinstance(self.content, str | bytes | os.PathLike | None):
            return False
        if error.code == "no_capacity" and self.body and self.body.get("waitMs"):
            return False
        # One that was over the rate limit did nothing.
        return self.is_repeatable or error.code == "rate_limited"

    def _full_url(self) -> str:
        query = urlencode({name: _text(value) for name, value in self.query.items()})
        return f"{self.url}?{query}" if query else self.url


async def _chunks_of(content: Any) -> AsyncGenerator[bytes, None]:
    if isinstance(content, os.PathLike):
        with open(content, "rb") as file:
            while chunk := await io.in_thread(file.read, io.CHUNK_BYTES):
                yield chunk
    elif hasattr(content, "read"):
        while read := await io.in_thread(content.read, io.CHUNK_BYTES):
            yield read.encode() if isinstance(read, str) else read
    else:
        async for chunk in io.pieces([bytes(content)] if isinstance(content, bytearray | memoryview) else content):
            yield chunk


def _error_from(response: httpx.Response, origin: str) -> KilnboxError:
    """An answer that isn't a problem document came from a proxy, or from something other than Kilnbox."""
    status = response.status_code
    if response.headers.get("content-type") == "application/problem+json":
        problem = response.json()
        wait = float(response.headers.get("retry-after", 0)) if problem["code"] == "rate_limited" else 0
        return from_problem(problem, wait)
    detail = f"{origin} answered {status}, and not as Kilnbox does. Check the URL and any proxy in between."
    return ConnectionFailedError(detail, "connection_failed", status, 502 <= status <= 504)
