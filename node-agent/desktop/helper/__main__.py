"""The desktop's helper. Each connection brings one request as a line of JSON, and gets one line back."""

import json
import os
import select
import socket
import socketserver
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from Xlib.error import ConnectionClosedError

from desktop import Desktop, Json
from fault import Fault

RUN = Path("/run/kilnbox-desktop")
# A client of the browser that reads nothing for so long is dropped, since it holds up the others.
SEND_TIMEOUT_S = 30


class Call(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        with suppress(ConnectionError):
            request = json.loads(self.rfile.readline())
            answer = self._answer(request)
            self.wfile.write(json.dumps(answer).encode() + b"\n")
            # From here on, the connection carries the DevTools protocol.
            if request["call"] == "browser.connect" and "error" not in answer:
                timeout = SEND_TIMEOUT_S.to_bytes(16, sys.byteorder)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeout)
                desktop.browser.start()[0].serve(self.connection)

    def _answer(self, request: Json) -> Json:
        try:
            return desktop.answer(request, self._wait)
        except Fault as fault:
            return {"error": {"code": fault.code, "message": str(fault)}}
        except ConnectionAbortedError:
            raise
        except ConnectionClosedError:
            # The X server has ended. `session` starts both of us again.
            os._exit(1)
        except Exception as error:
            traceback.print_exc()
            return {"error": {"code": "desktop_failed", "message": f"{error!r:.200}. See {RUN}/log in the sandbox."}}

    def _wait(self, seconds: float) -> None:
        # The caller sends nothing after its request, so there is something to read only once it has left.
        if select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionAbortedError


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 256


(RUN / "control").unlink(missing_ok=True)
server = Server(str(RUN / "control"), Call)
desktop = Desktop(browser_only=sys.argv[1] == "browser")
desktop.await_drawn()
# `start` waits for this. After a restart no one does, and opening the pipe fails.
with suppress(OSError), open(os.open(RUN / "ready", os.O_WRONLY | os.O_NONBLOCK), "wb") as ready:
    ready.write(b"\n")
server.serve_forever(poll_interval=3600)
