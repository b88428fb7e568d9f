# Generated from _async/workspace.py by `npm run generate`. Don't edit it.
from collections.abc import Callable, Generator, Mapping

from kilnbox import models
from kilnbox._sync import io
from kilnbox._sync.agents import Agents
from kilnbox._sync.commands import Commands, Terminals
from kilnbox._sync.desktop import Desktop
from kilnbox._sync.files import Files
from kilnbox._sync.git import Git
from kilnbox._sync.http import Http
from kilnbox._sync.process import OnText, transcribe
from kilnbox.errors import KilnboxError
from kilnbox.results import CodeResult, RichResult, Socket
from kilnbox.types import Duration, Language, Path


class Contexts:
    """A language's default context has the language's name for its id."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def create(
        self,
        language: Language = "python",
        *,
        cwd: Path | None = None,
        user: str | None = None,
        env: Mapping[str, str] | None = None,
    ) -> models.CodeContext:
        return self._http("createContext", language=language, cwd=cwd, user=user, env=env).to(models.CodeContext)

    def list(self) -> Generator[models.CodeContext, None]:
        return self._http("listContexts").pages(models.CodeContext)

    def interrupt(self, id: str) -> None:
        """As Ctrl-C would."""
        self._http("interruptContext", context_id=id).send()

    def restart(self, id: str) -> None:
        """Forgets every variable."""
        self._http("restartContext", context_id=id).send()

    def delete(self, id: str) -> None:
        self._http("deleteContext", context_id=id).send()


class Ports:
    def __init__(self, http: Http) -> None:
        self._http = http

    def list(self) -> Generator[models.Port, None]:
        return self._http("listPorts").pages(models.Port)

    def wait_for(self, port: int, *, timeout: Duration = 60) -> models.Port:
        """Fails with `port_closed` if nothing listens there in time."""
        return self._http("waitForPort", port=port, timeout=timeout).to(models.Port)

    def socket(self, port: int) -> Socket:
        """Where to open a WebSocket that carries one TCP connection to the port."""
        return self._http("tunnel", port=port).socket()


class Workspace:
    """All that can be done inside one sandbox, which is all that a control URL allows."""

    def __init__(self, http: Http, id: str) -> None:
        self.id = id
        self._http = http.bind(id=id)
        self.commands = Commands(self._http)
        self.pty = Terminals(self.commands)
        self.files = Files(self._http)
        self.contexts = Contexts(self._http)
        self.git = Git(self._http)
        self.ports = Ports(self._http)
        self.desktop = Desktop(self._http)
        self.agents = Agents(self._http)

    def run_code(
        self,
        code: str,
        *,
        language: Language | None = None,
        context_id: str | None = None,
        timeout: Duration | None = None,
        on_stdout: OnText = None,
        on_stderr: OnText = None,
        on_result: Callable[[RichResult], object] | None = None,
        idempotency_key: str | None = None,
    ) -> CodeResult:
        """Runs a cell as a notebook would: variables and imports last from one call to the next.

        An exception in the code is a result. Ctrl-C or a cancellation interrupts what the context is running.

        >>> (box.run_code("x = 21; x * 2")).text
        """
        stream = bool(on_stdout or on_stderr or on_result)
        how = {"stream": stream, "stream_results": stream and bool(on_result), "timeout": timeout}
        call = self._http("runCode", code=code, language=language, context_id=context_id, **how)
        call.with_key(idempotency_key)
        try:
            if not stream:
                return call.to(CodeResult)
            tell = on_result and (lambda result: on_result(RichResult.model_validate(result)))
            stdout, stderr, omitted, end = transcribe(call, on_stdout, on_stderr, on_result=tell)
        except KilnboxError:
            raise
        except BaseException:
            with io.cleanup():
                self.contexts.interrupt(context_id or language or "python")
            raise
        output = {"stdout": stdout.decode(errors="replace"), "stderr": stderr.decode(errors="replace")}
        return CodeResult.model_validate({**end, **output, "omittedBytes": end["omittedBytes"] + omitted})

    def ssh_socket(self) -> Socket:
        """Where to open a WebSocket that carries one SSH connection, which needs no further sign-in."""
        return self._http("sshSocket").socket()
