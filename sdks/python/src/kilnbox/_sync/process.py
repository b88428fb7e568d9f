# Generated from _async/process.py by `npm run generate`. Don't edit it.
from base64 import b64decode, b64encode
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, Literal, NamedTuple

from kilnbox import models
from kilnbox._streams import KeptOutput
from kilnbox._sync import io
from kilnbox._sync.http import Call, Http
from kilnbox.results import Gap, Output, Socket

STDIN_PIECE_BYTES = 512 * 1024
MAX_OUTPUT_BYTES = 1024 * 1024
OnText = Callable[[str], object] | None


class Transcript(NamedTuple):
    stdout: bytes
    stderr: bytes
    omitted_bytes: int
    end: Any


def transcribe(
    call: Call,
    on_stdout: OnText,
    on_stderr: OnText,
    *,
    limit: int = MAX_OUTPUT_BYTES,
    on_result: Callable[[Any], object] | None = None,
) -> Transcript:
    """Reads a process's or a cell's output to its end."""
    streams = {"stdout": (KeptOutput(limit), on_stdout), "stderr": (KeptOutput(limit), on_stderr)}
    gaps, results, end = 0, 0, None
    with closing(call.resumed_events("0")) as events:
        for name, _, data in events:
            if name in streams:
                kept, callback = streams[name]
                if text := kept.add(b64decode(data["data"])):
                    io.tell(callback, text)
            elif name == "gap":
                gaps += data["omittedBytes"]
            # After a cut connection, the results come from the first again.
            elif name == "result" and data["index"] >= results:
                results = data["index"] + 1
                io.tell(on_result, data["result"])
            elif name == "end":
                end = data
    for kept, callback in streams.values():
        if text := kept.add(b""):
            io.tell(callback, text)
    (stdout, first), (stderr, second) = [kept.finish() for kept, _ in streams.values()]
    return Transcript(stdout, stderr, gaps + first + second, end)


class Process:
    """A command in a sandbox. It runs on whether or not anyone holds this. A `with` block kills it at its end."""

    def __init__(self, http: Http, id: str) -> None:
        self.id = id
        self._http = http.bind(process_id=id)

    def __repr__(self) -> str:
        return f"<Process {self.id}>"

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        with io.cleanup():
            self.kill()

    def output(self, *, offset: int = 0, follow: bool = True) -> Generator[Output | Gap, None]:
        """Its output, live, until it ends. A cut connection is picked up where it stopped."""
        with closing(self._http("streamOutput", follow=follow).resumed_events(str(offset))) as events:
            for name, position, data in events:
                if name == "gap":
                    yield Gap(data["omittedBytes"], int(position))
                elif name in ("stdout", "stderr"):
                    stream: Literal["stdout", "stderr"] = "stdout" if name == "stdout" else "stderr"
                    yield Output(stream, b64decode(data["data"]), int(position))

    def info(self) -> models.ProcessInfo:
        return self._http("getProcess").to(models.ProcessInfo)

    def wait(self) -> models.ProcessExit:
        return models.ProcessExit.model_validate((self._http("getProcess", wait=True).json())["exit"])

    def write(self, data: str | bytes, *, offset: int | None = None) -> None:
        """Needs `open_stdin`. It waits while the process isn't reading.

        It is tried again only if `offset` says how many bytes earlier writes had.
        """
        raw = data.encode() if isinstance(data, str) else data
        for at in range(0, len(raw), STDIN_PIECE_BYTES):
            piece = b64encode(raw[at : at + STDIN_PIECE_BYTES]).decode()
            call = self._http("writeStdin", data=piece, encoding="base64")
            (call if offset is None else call.with_fields({"offset": offset + at}).repeatable()).send()

    def close_stdin(self) -> None:
        self._http("writeStdin", close=True).send()

    def kill(self, signal: str = "SIGKILL") -> None:
        """Signals its process group. SIGKILL reaches every descendant, however it has detached itself."""
        self._http("signalProcess", signal=signal).send()

    def resize(self, cols: int, rows: int) -> None:
        self._http("resizeTerminal", cols=cols, rows=rows).send()

    def socket(self, *, offset: int = 0) -> Socket:
        return self._http("attachTerminal", offset=offset).socket()
