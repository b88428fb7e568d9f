"""An environment for Harbor: `harbor run --env kilnbox.adapters.harbor:KilnboxEnvironment`."""

import asyncio
import hashlib
import math
from collections import defaultdict
from pathlib import Path
from typing import Any, ClassVar

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities, EnvironmentResourceCapabilities
from harbor.environments.definition import require_agent_environment_definition, should_use_prebuilt_docker_image
from harbor.environments.options import EnvironmentOptions
from harbor.models.task.config import NetworkMode, NetworkPolicy

from kilnbox import AsyncImages, AsyncSandbox, NotFoundError
from kilnbox.types import Isolation, SandboxSettings

DAY = 86_400
MAX_OUTPUT_BYTES = 64 * 1024 * 1024


class KilnboxOptions(EnvironmentOptions):
    """Give each as `--environment-kwarg NAME=VALUE`."""

    isolation: Isolation | None = None
    runtime: str | None = None
    snapshot: str | None = None
    """Start each trial from this snapshot, with its image and size, and build nothing."""


def _allowed_by(policy: NetworkPolicy) -> list[str] | None:
    return None if policy.network_mode == NetworkMode.PUBLIC else list(policy.allowed_hosts)


class KilnboxEnvironment(BaseEnvironment):
    options_model = KilnboxOptions
    options: KilnboxOptions
    # The trials of one task wait for one build.
    _building: ClassVar[dict[str, asyncio.Lock]] = defaultdict(asyncio.Lock)
    _box: AsyncSandbox | None = None

    @staticmethod
    def type() -> str:
        return "kilnbox"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(
            disable_internet=True,
            network_allowlist=True,
            network_allowlist_hostnames=True,
            network_allowlist_wildcard_hostnames=True,
            network_allowlist_ipv4_addresses=True,
            network_allowlist_ipv4_cidrs=True,
            dynamic_network_policy=True,
        )

    @classmethod
    def resource_capabilities(cls) -> EnvironmentResourceCapabilities:
        return EnvironmentResourceCapabilities(cpu_limit=True, memory_limit=True, fractional_cpus=True)

    @property
    def box(self) -> AsyncSandbox:
        if not self._box:
            raise RuntimeError("The environment has no sandbox. Call start() first.")
        return self._box

    def _validate_definition(self) -> None:
        require_agent_environment_definition(self.environment_dir, docker_image=self.task_env_config.docker_image)
        if (self.environment_dir / "docker-compose.yaml").exists():
            raise ValueError("Kilnbox runs one sandbox for a trial, so it can't run a task with a docker-compose.yaml.")

    async def _image(self, force_build: bool) -> str:
        images, reference = AsyncImages(), self.task_env_config.docker_image
        pulled = should_use_prebuilt_docker_image(self.environment_dir, docker_image=reference, force_build=force_build)
        name = "harbor-" + hashlib.sha256(f"{reference if pulled else self.environment_id}".encode()).hexdigest()[:24]
        async with self._building[name]:
            try:
                if not force_build:
                    return (await images.get(name)).name
            except NotFoundError:
                pass
            if pulled and reference:
                await images.pull(name, reference, on_log=self.logger.debug)
            else:
                dockerfile = (self.environment_dir / "Dockerfile").read_text("utf-8-sig")
                await images.build(name, dockerfile, context=self.environment_dir, on_log=self.logger.debug)
        return name

    async def start(self, force_build: bool) -> None:
        storage_mb = self._effective_storage_mb
        own: dict[str, Any] = {"isolation": self.options.isolation, "runtime": self.options.runtime}
        if self.options.snapshot:
            own["from_snapshot"] = self.options.snapshot
        else:
            own["image"], own["disk_gb"] = await self._image(force_build), storage_mb and math.ceil(storage_mb / 1024)
            own["cpu"], own["memory_mb"] = self._effective_cpus, self._effective_memory_mb
        settings: SandboxSettings = {
            "env": self._startup_env(),
            "egress": {"allow": _allowed_by(self.network_policy)},
            "metadata": {"task": self.environment_name, "trial": self.session_id},
            "lifecycle": {"paused_ttl": DAY},
            "wait": 240,
        }
        self._box = await AsyncSandbox.create(**settings, **own)
        await self.ensure_dirs(self._mount_targets(writable_only=True))
        await self._upload_environment_dir_after_start()

    async def stop(self, delete: bool) -> None:
        """A sandbox that isn't to be deleted is paused, and kept for a day."""
        box, self._box = self._box, None
        if box:
            await (box.kill() if delete else box.pause())

    async def _apply_network_policy(self, network_policy: NetworkPolicy) -> None:
        await self.box.set_egress(_allowed_by(network_policy))

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        tell, who = self._output_callback(), self._resolve_user(user)
        result = await self.box.commands.run(
            command,
            cwd=cwd or self.task_env_config.workdir,
            env=self._merge_env(env),
            user=None if who is None else str(who),
            timeout=timeout_sec or DAY,
            max_output_bytes=MAX_OUTPUT_BYTES,
            on_stdout=tell and (lambda text: tell(text, "stdout")),
            on_stderr=tell and (lambda text: tell(text, "stderr")),
        )
        if result.timed_out:
            raise RuntimeError(f"Command timed out after {timeout_sec} seconds")
        return ExecResult(stdout=result.stdout, stderr=result.stderr, return_code=result.exit_code)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        source = Path(source_path)
        await self.box.files.write(target_path, source, mode=source.stat().st_mode & 0o777, user="root")

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await self.box.files.upload_dir(source_dir, target_dir, user="root")

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        await self.box.files.download(source_path, target_path, user="root")

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        await self.box.files.download_dir(source_dir, target_dir, user="root")
