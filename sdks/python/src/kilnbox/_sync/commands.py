# Generated from _async/commands.py by `npm run generate`. Don't edit it.
import hashlib
import json
import uuid
from base64 import b64decode, b64encode
from collections.abc import Generator
from typing import Any

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._sync import io
from kilnbox._sync.http import WAITS, Call, Http
from kilnbox._sync.process import MAX_OUTPUT_BYTES, OnText, Process, transcribe
from kilnbox.errors import KilnboxError, NotFoundError
from kilnbox.results import CommandResult
from kilnbox.types import Command, CommandOptions

DEFAULT_TIMEOUT_SECONDS = 600


def _process_id_of(idempotency_key: str) -> str:
    text = json.dumps([idempotency_key], ensure_ascii=False)
    return "p" + hashlib.sha256(text.encode()).hexdigest()[:19]


class Commands:
    def __init__(self, http: Http) -> None:
        self._http = http

    def run(
        self,
        command: Command,
        *,
        stdin: str | bytes | None = None,
        on_stdout: OnText = None,
        on_stderr: OnText = None,
        max_output_bytes: int = MAX_OUTPUT_BYTES,
        idempotency_key: str | None = None,
        **options: Unpack[CommandOptions],
    ) -> CommandResult:
        """Runs a command to its end, for 10 minutes at most unless told otherwise. A non-zero exit is a result.

        Callbacks get all of the output, live. The result keeps `max_output_bytes` of each stream's start and end.
        Ctrl-C, a cancellation, or an exception in a callback kills the command.

        >>> (box.commands.run("python3 solve.py", timeout=30)).stdout
        """
        key = idempotency_key or uuid.uuid4().hex
        process = self.attach(_process_id_of(key))
        try:
            if not (on_stdout or on_stderr or max_output_bytes != MAX_OUTPUT_BYTES):
                answer = self._call("exec", command, stdin, **options).with_key(key).json()
                stdout, stderr = b64decode(answer.pop("stdout")), b64decode(answer.pop("stderr"))
                return CommandResult.model_validate({**answer, "stdoutBytes": stdout, "stderrBytes": stderr})
            if options.get("timeout") is None:
                options["timeout"] = DEFAULT_TIMEOUT_SECONDS
            self.start(command, stdin=stdin, backpressure=True, idempotency_key=key, **options)
            call = self._http("streamOutput", process_id=process.id)
            stdout, stderr, omitted, end = transcribe(call, on_stdout, on_stderr, limit=max_output_bytes)
            output = {"stdoutBytes": stdout, "stderrBytes": stderr, "omittedBytes": omitted}
            return CommandResult.model_validate({**end["exit"], **output, "processId": process.id})
        except KilnboxError:
            raise
        except BaseException:
            with io.cleanup():
                _kill_once_started(process)
            raise

    def start(
        self,
        command: Command | None,
        *,
        stdin: str | bytes | None = None,
        open_stdin: bool | None = None,
        keep_awake: bool | None = None,
        backpressure: bool | None = None,
        pty: dict[str, int] | None = None,
        idempotency_key: str | None = None,
        **options: Unpack[CommandOptions],
    ) -> Process:
        """Starts a command in the background, with no timeout unless given one.

        >>> server = box.commands.start("npm run dev")
        """
        key = idempotency_key or uuid.uuid4().hex
        process = self.attach(_process_id_of(key))
        flags = {"open_stdin": open_stdin, "keep_awake": keep_awake, "backpressure": backpressure, "pty": pty}
        call = self._call("startProcess", command, stdin, **flags, **options).with_key(key)
        try:
            call.send()
        except BaseException as error:
            if not isinstance(error, Exception):
                with io.cleanup():
                    _kill_once_started(process)
            raise
        return process

    def attach(self, process_id: str) -> Process:
        return Process(self._http, process_id)

    def list(self) -> Generator[models.ProcessInfo, None]:
        """Those that run, and recent ones."""
        return self._http("listProcesses").pages(models.ProcessInfo)

    def _call(self, route: str, command: Command | None, stdin: str | bytes | None, **options: Any) -> Call:
        what = {"cmd": command} if isinstance(command, str | None) else {"argv": [*command]}
        data = b64encode(stdin.encode() if isinstance(stdin, str) else stdin).decode() if stdin else None
        return self._http(route, **what, **options, stdin=data, encoding="base64")


def _kill_once_started(process: Process) -> None:
    """The request that starts it may still be on its way."""
    for wait in WAITS[:4]:
        try:
            return process.kill()
        except NotFoundError:
            io.sleep(wait)


class Terminals:
    """A terminal is a process with a PTY: `write` types, `output` is the screen's bytes, and `resize` works."""

    def __init__(self, commands: Commands) -> None:
        self._commands = commands

    def create(
        self, command: Command | None = None, *, cols: int = 80, rows: int = 24, **options: Unpack[CommandOptions]
    ) -> Process:
        """An interactive shell, unless given a command."""
        return self._commands.start(command, pty={"cols": cols, "rows": rows}, **options)

    def attach(self, process_id: str) -> Process:
        return self._commands.attach(process_id)
