"""What an organization keeps beside its sandboxes."""

from collections.abc import AsyncGenerator, Sequence

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._async.http import AsyncHttp
from kilnbox.types import Connection, Instant


class AsyncResource:
    def __init__(self, **connection: Unpack[Connection]) -> None:
        self._http = AsyncHttp.with_key(connection)


class AsyncSnapshots(AsyncResource):
    """`box.snapshot` takes one, and `Sandbox.create(from_snapshot=...)` starts from one."""

    def list(
        self, *, sandbox_id: str | None = None, kind: str | None = None
    ) -> AsyncGenerator[models.SnapshotInfo, None]:
        """Newest first."""
        return self._http("listSnapshots", sandbox_id=sandbox_id, kind=kind).pages(models.SnapshotInfo)

    async def get(self, id_or_name: str) -> models.SnapshotDetail:
        return await self._http("getSnapshot", snapshot=id_or_name).to(models.SnapshotDetail)

    async def update(self, id_or_name: str, *, pool_size: int) -> models.SnapshotInfo:
        return await self._http("patchSnapshot", snapshot=id_or_name, pool_size=pool_size).to(models.SnapshotInfo)

    async def delete(self, id_or_name: str) -> None:
        """Sandboxes that came from it lose nothing."""
        await self._http("deleteSnapshot", snapshot=id_or_name).send()


class AsyncVolumes(AsyncResource):
    """`Sandbox.create(volumes=...)` mounts them."""

    async def create(self, name: str, *, size_gb: int) -> models.VolumeInfo:
        return await self._http("createVolume", name=name, size_gb=size_gb).to(models.VolumeInfo)

    async def clone(self, source: str, name: str) -> models.VolumeInfo:
        """Takes no time and no space. The source may have readers, but no writer."""
        return await self._http("createVolume", name=name).with_fields({"from": source}).to(models.VolumeInfo)

    def list(self) -> AsyncGenerator[models.VolumeInfo, None]:
        return self._http("listVolumes").pages(models.VolumeInfo)

    async def get(self, id_or_name: str) -> models.VolumeDetail:
        return await self._http("getVolume", volume=id_or_name).to(models.VolumeDetail)

    async def delete(self, id_or_name: str) -> None:
        await self._http("deleteVolume", volume=id_or_name).send()


class AsyncSecrets(AsyncResource):
    """A sandbox that names one has it added to its HTTPS requests, and never sees it."""

    async def set(self, name: str, value: str, *, hosts: Sequence[str], header: str | None = None) -> models.Secret:
        """Stores or replaces one. `value` is the whole of the header, which is `Authorization` unless given."""
        return await self._http("putSecret", name=name, value=value, hosts=hosts, header=header).to(models.Secret)

    async def create(self, name: str, value: str, *, hosts: Sequence[str], header: str | None = None) -> models.Secret:
        """As `set`, but it refuses to replace one."""
        return await self._http("createSecret", name=name, value=value, hosts=hosts, header=header).to(models.Secret)

    async def get(self, name: str) -> models.Secret:
        return await self._http("getSecret", name=name).to(models.Secret)

    def list(self) -> AsyncGenerator[models.Secret, None]:
        return self._http("listSecrets").pages(models.Secret)

    async def delete(self, name: str) -> None:
        await self._http("deleteSecret", name=name).send()


class AsyncSshKeys(AsyncResource):
    """The public keys whose holders may open SSH to any of an organization's sandboxes."""

    async def add(
        self,
        public_key: str,
        *,
        name: str | None = None,
        allow_from: Sequence[str] | None = None,
        expires_at: Instant | None = None,
    ) -> models.SshKey:
        call = self._http("addSshKey", public_key=public_key, name=name, allow_from=allow_from, expires_at=expires_at)
        return await call.to(models.SshKey)

    def list(self) -> AsyncGenerator[models.SshKey, None]:
        return self._http("listSshKeys").pages(models.SshKey)

    async def delete(self, id: str) -> None:
        """Also cuts the connections that it opened."""
        await self._http("deleteSshKey", key_id=id).send()

    async def server(self) -> models.SshServer:
        return await self._http("getSshServer").to(models.SshServer)
