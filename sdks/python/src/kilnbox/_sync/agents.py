# Generated from _async/agents.py by `npm run generate`. Don't edit it.
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from typing import Literal

from kilnbox import models
from kilnbox._sync import io
from kilnbox._sync.http import Http
from kilnbox.errors import KilnboxError, NotFoundError
from kilnbox.results import TurnResult
from kilnbox.types import Duration, Path


class AgentSession:
    """A conversation with an agent. It carries on whether or not anyone holds this."""

    def __init__(self, http: Http, id: str) -> None:
        self.id = id
        self._http = http.bind(session_id=id)

    def __repr__(self) -> str:
        return f"<AgentSession {self.id}>"

    def run(
        self,
        prompt: str,
        *,
        on_event: Callable[[models.AgentEvent], object] | None = None,
        on_permission: Callable[[models.AgentToolCall], io.Result[bool]] | None = None,
    ) -> TurnResult:
        """Sends a prompt, and waits for the turn's end. A turn that fails is a result.

        Ctrl-C, a cancellation, or an exception in a callback cancels the turn.
        """
        said: list[str] = []
        try:
            turn = self.prompt(prompt)
            with closing(self.events(offset=turn.offset)) as events:
                for event in events:
                    io.tell(on_event, event)
                    if event.type == "message":
                        said.append(event.text or "")
                    elif event.stop_reason:
                        return TurnResult(event.stop_reason, "".join(said), event.failure)
                    elif event.type == "permission" and on_permission and event.tool_call and event.permission_id:
                        allow = on_permission(event.tool_call)
                        with suppress(NotFoundError):
                            self.answer(event.permission_id, allow)
        except BaseException as error:
            if not isinstance(error, KilnboxError):
                with io.cleanup():
                    self.cancel()
            raise
        raise NotFoundError("The session was deleted during the turn.", "not_found")

    def prompt(self, text: str) -> models.AgentTurn:
        """Begins a turn, and doesn't wait for it."""
        return self._http("promptAgent", text=text).to(models.AgentTurn)

    def events(self, *, offset: int = 0, follow: bool = True) -> Generator[models.AgentEvent, None]:
        """Its events, live, until it is deleted. A cut connection is picked up where it stopped."""
        with closing(self._http("streamAgentEvents", follow=follow).resumed_events(str(offset))) as events:
            for name, _, data in events:
                if name == "event":
                    yield models.AgentEvent.model_validate(data)

    def answer(self, permission_id: str, allow: bool) -> None:
        self._http("answerAgentPermission", permission_id=permission_id, allow=allow).repeatable().send()

    def cancel(self) -> None:
        self._http("cancelAgentTurn").repeatable().send()

    def info(self) -> models.AgentSession:
        return self._http("getAgentSession").to(models.AgentSession)

    def delete(self) -> None:
        self._http("deleteAgentSession").send()


class Agents:
    """The coding agents in a sandbox. The image `agents` has claude, codex, gemini and opencode."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def list(self) -> Generator[models.Agent, None]:
        return self._http("listAgents").pages(models.Agent)

    def start(
        self,
        agent: str,
        *,
        cwd: Path | None = None,
        user: str | None = None,
        model: str | None = None,
        permissions: Literal["allow", "ask", "deny"] = "allow",
        allow: Sequence[str] | None = None,
        stall_timeout: Duration | None = None,
    ) -> AgentSession:
        """`allow` lists the kinds of tool that need no permission, such as "read"."""
        policy = {"permissions": permissions, "allow": allow, "stall_timeout": stall_timeout}
        call = self._http("startAgentSession", agent=agent, cwd=cwd, user=user, model=model, **policy)
        return self.attach((call.json())["id"])

    def sessions(self) -> Generator[models.AgentSession, None]:
        return self._http("listAgentSessions").pages(models.AgentSession)

    def attach(self, session_id: str) -> AgentSession:
        """A fork has its parent's sessions, under the same ids."""
        return AgentSession(self._http, session_id)
