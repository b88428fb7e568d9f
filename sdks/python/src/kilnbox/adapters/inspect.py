"""Inspect AI's sandbox type "kilnbox", which Inspect finds once this package is installed."""

import errno
import hashlib
import os
import shlex
import uuid
from pathlib import Path
from typing import Any, ClassVar, Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel

from kilnbox import AsyncImages, AsyncSandbox, AsyncSnapshots, FileError, InvalidRequestError
from kilnbox._async import io
from kilnbox.types import Isolation, SandboxSettings

LABEL = "kilnbox.inspect"
DAY = 86_400
# More than this in a command's arguments or its input goes by way of a file.
INLINE_BYTES = 512 * 1024


class KilnboxConfig(BaseModel, frozen=True, extra="forbid"):
    """Give it as `sandbox=SandboxEnvironmentSpec("kilnbox", KilnboxConfig(...))`."""

    image: str | None = None
    dockerfile: str | None = None
    """The path of a Dockerfile to build. Its folder is the context."""
    snapshot: str | None = None
    setup: str | None = None
    """A line for bash. It runs once, with the network open, and each sample starts from a snapshot taken after it."""
    allow: tuple[str, ...] | None = ()
    """What samples may reach. As in Inspect's own sandbox that is nothing, unless you list hosts or give None."""
    secrets: tuple[str, ...] = ()
    user: str | None = None
    isolation: Isolation | None = None
    cpu: float | None = None
    memory_mb: int | None = None
    disk_gb: int | None = None


def _config_from(config: SandboxEnvironmentConfigType | None) -> KilnboxConfig:
    if isinstance(config, KilnboxConfig):
        return config
    if config is None:
        return KilnboxConfig()
    if isinstance(config, str) and "Dockerfile" in Path(config).name:
        return KilnboxConfig(dockerfile=config)
    raise ValueError(f"Kilnbox can't use the sandbox config {config!r}. Give a Dockerfile's path, or a KilnboxConfig.")


def _as_os_error(error: FileError, file: str) -> OSError:
    """Inspect tells a model of these by their exact class and their file's name."""
    number = error.errno or errno.EIO
    return OSError(number, os.strerror(number), file)


@sandboxenv(name="kilnbox")
class KilnboxEnvironment(SandboxEnvironment):
    _run = uuid.uuid4().hex
    _prepared: ClassVar[dict[KilnboxConfig, SandboxSettings]] = {}
    _snapshots: ClassVar[list[str]] = []

    def __init__(self, box: AsyncSandbox, user: str | None = None) -> None:
        super().__init__()
        self.box = box
        """For what Inspect has no call for, such as `fork`: `sandbox().as_type(KilnboxEnvironment).box`."""
        self._user = user

    @classmethod
    def config_files(cls) -> list[str]:
        return ["Dockerfile"]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return KilnboxConfig.model_validate(config)

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        await cls._prepare(_config_from(config))

    @classmethod
    async def _prepare(cls, config: KilnboxConfig) -> SandboxSettings:
        if config in cls._prepared:
            return cls._prepared[config]
        given = config.model_dump(include={"image", "isolation", "cpu", "memory_mb", "disk_gb"}, exclude_none=True)
        settings: SandboxSettings = {"metadata": {LABEL: cls._run}, "lifecycle": {"paused_ttl": DAY}, "wait": 240}
        settings.update(given)  # type: ignore[typeddict-item] # The fields have the same names and types.
        if config.snapshot:
            settings["from_snapshot"] = config.snapshot
        if config.dockerfile:
            path = Path(config.dockerfile).resolve()
            name = f"inspect-{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
            image = await AsyncImages().build(name, path.read_text("utf-8-sig"), context=path.parent)
            settings["image"] = f"{image.name}@{image.id}"
        if config.setup:
            async with await AsyncSandbox.create(**settings) as box:
                result = await box.commands.run(config.setup, user=config.user, timeout=3600)
                if result.exit_code != 0:
                    raise RuntimeError(f"The sandbox's setup exited with {result.exit_code}:\n{result.stderr}")
                cls._snapshots.append((await box.snapshot()).id)
            settings["from_snapshot"] = cls._snapshots[-1]
            settings.pop("image", None)
        settings["egress"], settings["secrets"] = {"allow": config.allow}, config.secrets
        cls._prepared[config] = settings
        return settings

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        own = _config_from(config)
        settings = (await cls._prepare(own)).copy()
        settings["metadata"] = {LABEL: cls._run, "task": task_name}
        return {"default": cls(await AsyncSandbox.create(**settings), own.user)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        with io.shielded():
            for environment in environments.values():
                await environment.as_type(KilnboxEnvironment).box.kill()

    @classmethod
    async def task_cleanup(cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool) -> None:
        with io.shielded():
            if cleanup:
                await AsyncSandbox.kill_all(metadata={LABEL: cls._run})
            while cls._snapshots:
                await AsyncSnapshots().delete(cls._snapshots.pop())
            cls._prepared.clear()

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        async for info in AsyncSandbox.list():
            if LABEL in info.metadata and id in (None, info.id):
                await (await AsyncSandbox.connect(info.id)).kill()
                print(f"Deleted {info.id}")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """A timeout is always the command's own, so `timeout_retry` has nothing to try again."""
        user, limit = user or self._user, SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
        stdin = input.encode() if isinstance(input, str) else input or b""
        try:
            if len(stdin) + len(shlex.join(cmd).encode()) > INLINE_BYTES:
                cmd, stdin = await self._by_way_of_files(cmd, stdin, user), b""
            result = await self.box.commands.run(
                cmd, stdin=stdin, cwd=cwd, env=env, user=user, timeout=timeout or DAY, max_output_bytes=limit
            )
        except InvalidRequestError as error:
            if user and user in error.detail:
                raise SandboxUserUnsupportedError(error.detail) from error
            raise
        except FileError as error:
            raise _as_os_error(error, cwd or cmd[0]) from error
        if result.timed_out:
            message = f"The command timed out after {timeout} seconds."
            raise SandboxTimeoutError(message, result.stdout + result.stderr, reason="command")
        if result.omitted_bytes:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, result.stdout)
        if result.exit_code == 126 and "permission denied" in result.stderr.lower():
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(result.exit_code == 0, result.exit_code, result.stdout, result.stderr)

    async def _by_way_of_files(self, cmd: list[str], stdin: bytes, user: str | None) -> list[str]:
        """Gives a short command that does the same, and removes its files first."""
        script, data = (f"/tmp/.inspect-{uuid.uuid4().hex}" for _ in range(2))
        await self.box.files.write(data, stdin, mode=0o600, user=user)
        text = f"exec <{data}\n/bin/rm {script} {data}\nexec {shlex.join(cmd)}\n"
        await self.box.files.write(script, text, mode=0o600, user=user)
        return ["/bin/sh", script]

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        try:
            await self.box.files.write(file, contents, user=user or self._user)
        except FileError as error:
            raise _as_os_error(error, file) from error

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        content = bytearray()
        chunks = self.box.files.read_stream(file, user=user or self._user)
        try:
            async for chunk in chunks:
                content += chunk
                if len(content) > SandboxEnvironmentLimits.MAX_READ_FILE_SIZE:
                    raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        except FileError as error:
            raise _as_os_error(error, file) from error
        finally:
            await chunks.aclose()
        return content.decode() if text else bytes(content)

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        as_user = ["--user", name] if (name := user or self._user) else []
        return SandboxConnection(type="kilnbox", command=shlex.join(["kilnbox", "shell", *as_user, self.box.id]))
