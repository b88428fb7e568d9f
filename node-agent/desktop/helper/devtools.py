"""Shares Chromium's one debugging pipe among any number of clients.

A debugging port would be open to previews, and a pipe is not. Each client gets a session on the browser, and sees that
session as if it were a connection of its own. On both sides, a message is JSON with a NUL after it.
"""

import itertools
import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any

Message = dict[str, Any]

DOWNLOADS = "/home/user/Downloads"
CALL_TIMEOUT_S = 240
SESSION_NOT_FOUND = -32001


def _messages(read: Callable[[int], bytes]) -> Iterator[Message]:
    pending = bytearray()
    while chunk := read(1 << 18):
        *ends, rest = chunk.split(b"\0")
        for end in ends:
            yield json.loads(pending + end)
            pending.clear()
        pending += rest


def _encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\0"


class Client:
    def __init__(self, connection: socket.socket, session_id: str) -> None:
        self.connection, self.session_id = connection, session_id
        self._sending = threading.Lock()

    def send(self, message: Message) -> None:
        if message.get("sessionId") == self.session_id:
            del message["sessionId"]
        try:
            with self._sending:
                self.connection.sendall(_encode(message))
        except OSError:
            self.hang_up()

    def hang_up(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


class DevTools:
    def __init__(self, to_browser: IO[bytes], from_browser: IO[bytes]) -> None:
        self._to_browser, self._from_browser = to_browser, from_browser
        self._writing = threading.Lock()
        self._owners: dict[str, Client] = {}
        self._calls: dict[int, Future[Message]] = {}
        # Chromium answers outside any session for a session that has just ended, so our ids keep clear of clients'.
        self._ids = itertools.count(1 << 30)
        self.closed = False
        threading.Thread(target=self._route, daemon=True).start()

    def call(self, method: str, params: Message | None = None) -> Message:
        call_id, answer = next(self._ids), Future[Message]()
        self._calls[call_id] = answer
        try:
            self._write({"id": call_id, "method": method, "params": params or {}})
            return dict(answer.result(CALL_TIMEOUT_S).get("result", {}))
        finally:
            del self._calls[call_id]

    def serve(self, connection: socket.socket) -> None:
        """Returns when the client or the browser has left."""
        client = Client(connection, self.call("Target.attachToBrowserTarget")["sessionId"])
        self._owners[client.session_id] = client
        try:
            for message in _messages(connection.recv):
                self._forward(client, message)
        finally:
            for session_id in [each for each, owner in self._owners.copy().items() if owner is client]:
                self._owners.pop(session_id, None)
            if not self.closed:
                self.call("Target.detachFromTarget", {"sessionId": client.session_id})

    def _forward(self, client: Client, message: Message) -> None:
        session_id = message.get("sessionId") or client.session_id
        if self._owners.get(session_id) is not client:
            error = {"code": SESSION_NOT_FOUND, "message": "Session with given id not found."}
            client.send({"id": message.get("id"), "error": error, "sessionId": session_id})
            return
        params = message.get("params") or {}
        # Playwright names a folder on its own machine.
        if message.get("method") == "Browser.setDownloadBehavior" and not os.path.isdir(
            params.get("downloadPath", "/")
        ):
            params["downloadPath"] = DOWNLOADS
        self._write(message | {"sessionId": session_id})

    def _write(self, message: Message) -> None:
        with self._writing:
            self._to_browser.write(_encode(message))
            self._to_browser.flush()

    def _route(self) -> None:
        try:
            for message in _messages(lambda size: os.read(self._from_browser.fileno(), size)):
                self._deliver(message)
        finally:
            self.closed = True
            for client in self._owners.copy().values():
                client.hang_up()
            for answer in self._calls.copy().values():
                if not answer.done():
                    answer.set_exception(BrokenPipeError("Chromium has ended"))

    def _deliver(self, message: Message) -> None:
        if client := self._owners.get(message.get("sessionId", "")):
            if message.get("method") == "Target.attachedToTarget":
                self._owners[message["params"]["sessionId"]] = client
            elif message.get("method") == "Target.detachedFromTarget":
                self._owners.pop(message["params"]["sessionId"], None)
            client.send(message)
        elif "sessionId" not in message and (answer := self._calls.get(message.get("id", 0))):
            answer.set_result(message)
