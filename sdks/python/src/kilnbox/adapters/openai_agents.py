"""A sandbox client for the OpenAI Agents SDK: `SandboxRunConfig(client=KilnboxSandboxClient())`."""

import io
import shlex
import uuid
from pathlib import Path
from typing import IO, Any, Literal, cast
from urllib.parse import urlsplit

from agents.sandbox import Manifest
from agents.sandbox.errors import (
    ExecTimeoutError,
    ExecTransportError,
    WorkspaceArchiveReadError,
    WorkspaceArchiveWriteError,
    WorkspaceReadNotFoundError,
)
from agents.sandbox.session import SandboxSession, SandboxSessionState
from agents.sandbox.session.base_sandbox_session import BaseSandboxSession
from agents.sandbox.session.sandbox_client import BaseSandboxClient, BaseSandboxClientOptions
from agents.sandbox.session.tar_workspace import shell_tar_exclude_args
from agents.sandbox.snapshot import SnapshotBase, SnapshotSpec, resolve_snapshot
from agents.sandbox.types import ExecResult, ExposedPortEndpoint, User
from agents.sandbox.util.tar_utils import validate_tar_bytes

from kilnbox import AsyncSandbox, KilnboxError, NotFoundError
from kilnbox.types import Isolation

DAY = 86_400
MAX_OUTPUT_BYTES = 64 * 1024 * 1024


class KilnboxSandboxClientOptions(BaseSandboxClientOptions):
    type: Literal["kilnbox"] = "kilnbox"
    image: str | None = None
    from_snapshot: str | None = None
    isolation: Isolation | None = None
    cpu: float | None = None
    memory_mb: int | None = None
    disk_gb: int | None = None
    metadata: dict[str, str] | None = None
    allow: tuple[str, ...] | None = None
    """What the sandbox may reach. None is open."""
    secrets: tuple[str, ...] | None = None
    exposed_ports: tuple[int, ...] = ()
    pause_on_exit: bool = False
    """Keep the sandbox, paused, so that a resumed run finds its memory and processes too."""


class KilnboxSandboxSessionState(SandboxSessionState):
    type: Literal["kilnbox"] = "kilnbox"
    sandbox_id: str
    options: KilnboxSandboxClientOptions


def _name_of(user: str | User | None) -> str | None:
    return user.name if isinstance(user, User) else user


class KilnboxSandboxSession(BaseSandboxSession):
    state: KilnboxSandboxSessionState

    def __init__(self, state: KilnboxSandboxSessionState, box: AsyncSandbox) -> None:
        self.state = state
        self.box = box

    async def _prepare_backend_workspace(self) -> None:
        await self.box.files.mkdir(self.state.manifest.root)

    async def _shutdown_backend(self) -> None:
        await (self.box.pause() if self.state.options.pause_on_exit else self.box.kill())

    async def running(self) -> bool:
        return (await self.box.refresh()).state not in ("killed", "failed")

    async def _validate_path_access(self, path: Path | str, *, for_write: bool = False) -> Path:
        return await self._validate_remote_path_access(path, for_write=for_write)

    async def _exec_internal(self, *command: str | Path, timeout: float | None = None) -> ExecResult:
        # The SDK's own way to run as another user, which needs no sudo here.
        as_user = command[:2] == ("sudo", "-u") and command[3:4] == ("--",)
        try:
            result = await self.box.commands.run(
                command[4:] if as_user else command,
                user=str(command[2]) if as_user else None,
                cwd=self.state.manifest.root,
                env=await self.state.manifest.environment.resolve(),
                timeout=timeout or DAY,
                max_output_bytes=MAX_OUTPUT_BYTES,
            )
        except KilnboxError as error:
            raise ExecTransportError(command=command, cause=error, retryable=error.retryable) from error
        if result.timed_out:
            raise ExecTimeoutError(command=command, timeout_s=timeout)
        return ExecResult(stdout=result.stdout_bytes, stderr=result.stderr_bytes, exit_code=result.exit_code)

    async def _resolve_exposed_port(self, port: int) -> ExposedPortEndpoint:
        url = urlsplit((await self.box.preview_url(port)).url)
        tls = url.scheme == "https"
        return ExposedPortEndpoint(url.hostname or "", url.port or (443 if tls else 80), tls, url.query)

    async def read(self, path: Path, *, user: str | User | None = None) -> io.IOBase:
        checked = await self._validate_path_access(path)
        try:
            return io.BytesIO(await self.box.files.read_bytes(checked, user=_name_of(user)))
        except FileNotFoundError as error:
            raise WorkspaceReadNotFoundError(path=path, cause=error) from error
        except KilnboxError as error:
            raise WorkspaceArchiveReadError(path=path, cause=error) from error

    async def write(self, path: Path, data: io.IOBase, *, user: str | User | None = None) -> None:
        checked = await self._validate_path_access(path, for_write=True)
        try:
            await self.box.files.write(checked, cast(IO[bytes], data), user=_name_of(user))
        except KilnboxError as error:
            raise WorkspaceArchiveWriteError(path=path, cause=error) from error

    async def persist_workspace(self) -> io.IOBase:
        root, archive = self.state.manifest.root, f"/tmp/.workspace-{uuid.uuid4().hex}.tar"
        excluded = " ".join(shell_tar_exclude_args(self._persist_workspace_skip_relpaths()))
        result = await self.box.commands.run(f"tar {excluded} -C {shlex.quote(root)} -cf {archive} .")
        try:
            if result.exit_code != 0:
                raise WorkspaceArchiveReadError(path=Path(root), context={"stderr": result.stderr})
            return io.BytesIO(await self.box.files.read_bytes(archive))
        finally:
            await self.box.commands.run(["rm", "-f", archive])

    async def hydrate_workspace(self, data: io.IOBase) -> None:
        root, archive = self.state.manifest.root, data.read()
        try:
            validate_tar_bytes(archive, allow_external_symlink_targets=False)
            await self.box.files.write_archive(root, archive)
        except (KilnboxError, ValueError) as error:
            raise WorkspaceArchiveWriteError(path=Path(root), cause=error) from error


async def _create_sandbox(options: KilnboxSandboxClientOptions) -> AsyncSandbox:
    settings: dict[str, Any] = options.model_dump(exclude={"type", "allow", "exposed_ports", "pause_on_exit"})
    del settings["type"]
    if options.allow is not None:
        settings["egress"] = {"allow": options.allow}
    return await AsyncSandbox.create(**settings, wait=240)


class KilnboxSandboxClient(BaseSandboxClient[KilnboxSandboxClientOptions | None]):
    backend_id = "kilnbox"
    supports_default_options = True

    async def create(
        self,
        *,
        snapshot: SnapshotSpec | SnapshotBase | None = None,
        manifest: Manifest | None = None,
        options: KilnboxSandboxClientOptions | None = None,
    ) -> SandboxSession:
        manifest = self._validate_manifest_for_create(manifest or Manifest())
        options, session_id = options or KilnboxSandboxClientOptions(), uuid.uuid4()
        box = await _create_sandbox(options)
        state = KilnboxSandboxSessionState(
            session_id=session_id,
            snapshot=resolve_snapshot(snapshot, str(session_id)),
            manifest=manifest,
            exposed_ports=options.exposed_ports,
            sandbox_id=box.id,
            options=options,
        )
        return self._wrap_session(KilnboxSandboxSession(state, box))

    async def delete(self, session: SandboxSession) -> SandboxSession:
        """The SDK calls this at the end of every run, so a sandbox with `pause_on_exit` is left."""
        inner = session._inner
        if isinstance(inner, KilnboxSandboxSession) and not inner.state.options.pause_on_exit:
            await inner.box.kill()
        return session

    async def resume(self, state: SandboxSessionState) -> SandboxSession:
        """Takes up its sandbox if that is still there. Otherwise a new one gets the SDK's snapshot of the workspace."""
        if not isinstance(state, KilnboxSandboxSessionState):
            raise TypeError(f"This state is of the back end {state.type!r}. Resume it with that one's client.")
        state.assert_path_grants_rebound()
        try:
            box = await AsyncSandbox.connect(state.sandbox_id)
        except NotFoundError:
            box = None
        found = box is not None and box.info.state not in ("killed", "failed")
        if not (box and found):
            box = await _create_sandbox(state.options)
            state.sandbox_id, state.workspace_root_ready = box.id, False
        session = KilnboxSandboxSession(state, box)
        session._set_start_state_preserved(found)
        return self._wrap_session(session)

    def deserialize_session_state(self, payload: dict[str, object]) -> SandboxSessionState:
        return self._deserialize_session_state_payload(payload, KilnboxSandboxSessionState)
