"""These tests need a cluster. tests/python.test.ts runs them on one."""

import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from kilnbox import Sandbox


@pytest.fixture(scope="module")
def box():
    with Sandbox.create(isolation="shared") as box:
        yield box


@pytest.fixture
def label():
    metadata = {"test": uuid.uuid4().hex}
    yield metadata
    Sandbox.kill_all(metadata=metadata)


@pytest.fixture
def until():
    def until(check):
        deadline = time.monotonic() + 60
        while not (found := check()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    return until


class Relay:
    """Stands between the SDK and the gateway. It cuts an answer once `cut_after` of its bytes have passed."""

    def __init__(self):
        self.server = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.server.getsockname()[1]}"
        self.requests, self.cut_after, self.cuts = b"", None, 0
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        gateway = urlsplit(os.environ["KILNBOX_URL"])
        with suppress(OSError):
            while client := self.server.accept()[0]:
                upstream = socket.create_connection((gateway.hostname, gateway.port))
                for ends in [(client, upstream, False), (upstream, client, True)]:
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, target, is_answer):
        passed = 0
        with suppress(OSError):
            while data := source.recv(4096):
                if not is_answer:
                    self.requests += data
                elif self.cuts and (passed := passed + len(data)) > self.cut_after:
                    self.cuts -= 1
                    break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay():
    relay = Relay()
    yield relay
    relay.server.close()
