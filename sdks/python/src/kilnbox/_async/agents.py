from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from typing import Literal

from kilnbox import models
from kilnbox._async import io
from kilnbox._async.http import AsyncHttp
from kilnbox.errors import KilnboxError, NotFoundError
from kilnbox.results import TurnResult
from kilnbox.types import Duration, Path


class AsyncAgentSession:
    """A conversation with an agent. It carries on whether or not anyone holds this."""

    def __init__(self, http: AsyncHttp, id: str) -> None:
        self.id = id
        self._http = http.bind(session_id=id)

    def __repr__(self) -> str:
        return f"<AgentSession {self.id}>"

    async def run(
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
            turn = await self.prompt(prompt)
            async with aclosing(self.events(offset=turn.offset)) as events:
                async for event in events:
                    await io.tell(on_event, event)
                    if event.type == "message":
                        said.append(event.text or "")
                    elif event.stop_reason:
                        return TurnResult(event.stop_reason, "".join(said), event.failure)
                    elif event.type == "permission" and on_permission and event.tool_call and event.permission_id:
                        allow = await on_permission(event.tool_call)
                        with suppress(NotFoundError):
                            await self.answer(event.permission_id, allow)
        except BaseException as error:
            if not isinstance(error, KilnboxError):
                with io.cleanup():
                    await self.cancel()
            raise
        raise NotFoundError("The session was deleted during the turn.", "not_found")

    async def prompt(self, text: str) -> models.AgentTurn:
        """Begins a turn, and doesn't wait for it."""
        return await self._http("promptAgent", text=text).to(models.AgentTurn)

    async def events(self, *, offset: int = 0, follow: bool = True) -> AsyncGenerator[models.AgentEvent, None]:
        """Its events, live, until it is deleted. A cut connection is picked up where it stopped."""
        async with aclosing(self._http("streamAgentEvents", follow=follow).resumed_events(str(offset))) as events:
            async for name, _, data in events:
                if name == "event":
                    yield models.AgentEvent.model_validate(data)

    async def answer(self, permission_id: str, allow: bool) -> None:
        await self._http("answerAgentPermission", permission_id=permission_id, allow=allow).repeatable().send()

    async def cancel(self) -> None:
        await self._http("cancelAgentTurn").repeatable().send()

    async def info(self) -> models.AgentSession:
        return await self._http("getAgentSession").to(models.AgentSession)

    async def delete(self) -> None:
        await self._http("deleteAgentSession").send()


class AsyncAgents:
    """The coding agents in a sandbox. The image `agents` has claude, codex, gemini and opencode."""

    def __init__(self, http: AsyncHttp) -> None:
        self._http = http

    def list(self) -> AsyncGenerator[models.Agent, None]:
        return self._http("listAgents").pages(models.Agent)

    async def start(
        self,
        agent: str,
        *,
        cwd: Path | None = None,
        user: str | None = None,
        model: str | None = None,
        permissions: Literal["allow", "ask", "deny"] = "allow",
        allow: Sequence[str] | None = None,
        stall_timeout: Duration | None = None,
    ) -> AsyncAgentSession:
        """`allow` lists the kinds of tool that need no permission, such as "read"."""
        policy = {"permissions": permissions, "allow": allow, "stall_timeout": stall_timeout}
        call = self._http("startAgentSession", agent=agent, cwd=cwd, user=user, model=model, **policy)
        return self.attach((await call.json())["id"])

    def sessions(self) -> AsyncGenerator[models.AgentSession, None]:
        return self._http("listAgentSessions").pages(models.AgentSession)

    def attach(self, session_id: str) -> AsyncAgentSession:
        """A fork has its parent's sessions, under the same ids."""
        return AsyncAgentSession(self._http, session_id)
