# Generated from _async/resources.py by `npm run generate`. Don't edit it.
"""What an organization keeps beside its sandboxes."""

from collections.abc import Generator, Sequence

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._sync.http import Http
from kilnbox.types import Connection, Instant


class Resource:
    def __init__(self, **connection: Unpack[Connection]) -> None:
        self._http = Http.with_key(connection)


class Snapshots(Resource):
    """`box.snapshot` takes one, and `Sandbox.create(from_snapshot=...)` starts from one."""

    def list(self, *, sandbox_id: str | None = None, kind: str | None = None) -> Generator[models.SnapshotInfo, None]:
        """Newest first."""
        return self._http("listSnapshots", sandbox_id=sandbox_id, kind=kind).pages(models.SnapshotInfo)

    def get(self, id_or_name: str) -> models.SnapshotDetail:
        return self._http("getSnapshot", snapshot=id_or_name).to(models.SnapshotDetail)

    def update(self, id_or_name: str, *, pool_size: int) -> models.SnapshotInfo:
        return self._http("patchSnapshot", snapshot=id_or_name, pool_size=pool_size).to(models.SnapshotInfo)

    def delete(self, id_or_name: str) -> None:
        """Sandboxes that came from it lose nothing."""
        self._http("deleteSnapshot", snapshot=id_or_name).send()


class Volumes(Resource):
    """`Sandbox.create(volumes=...)` mounts them."""

    def create(self, name: str, *, size_gb: int) -> models.VolumeInfo:
        return self._http("createVolume", name=name, size_gb=size_gb).to(models.VolumeInfo)

    def clone(self, source: str, name: str) -> models.VolumeInfo:
        """Takes no time and no space. The source may have readers, but no writer."""
        return self._http("createVolume", name=name).with_fields({"from": source}).to(models.VolumeInfo)

    def list(self) -> Generator[models.VolumeInfo, None]:
        return self._http("listVolumes").pages(models.VolumeInfo)

    def get(self, id_or_name: str) -> models.VolumeDetail:
        return self._http("getVolume", volume=id_or_name).to(models.VolumeDetail)

    def delete(self, id_or_name: str) -> None:
        self._http("deleteVolume", volume=id_or_name).send()


class Secrets(Resource):
    """A sandbox that names one has it added to its HTTPS requests, and never sees it."""

    def set(self, name: str, value: str, *, hosts: Sequence[str], header: str | None = None) -> models.Secret:
        """Stores or replaces one. `value` is the whole of the header, which is `Authorization` unless given."""
        return self._http("putSecret", name=name, value=value, hosts=hosts, header=header).to(models.Secret)

    def create(self, name: str, value: str, *, hosts: Sequence[str], header: str | None = None) -> models.Secret:
        """As `set`, but it refuses to replace one."""
        return self._http("createSecret", name=name, value=value, hosts=hosts, header=header).to(models.Secret)

    def get(self, name: str) -> models.Secret:
        return self._http("getSecret", name=name).to(models.Secret)

    def list(self) -> Generator[models.Secret, None]:
        return self._http("listSecrets").pages(models.Secret)

    def delete(self, name: str) -> None:
        self._http("deleteSecret", name=name).send()


class SshKeys(Resource):
    """The public keys whose holders may open SSH to any of an organization's sandboxes."""

    def add(
        self,
        public_key: str,
        *,
        name: str | None = None,
        allow_from: Sequence[str] | None = None,
        expires_at: Instant | None = None,
    ) -> models.SshKey:
        call = self._http("addSshKey", public_key=public_key, name=name, allow_from=allow_from, expires_at=expires_at)
        return call.to(models.SshKey)

    def list(self) -> Generator[models.SshKey, None]:
        return self._http("listSshKeys").pages(models.SshKey)

    def delete(self, id: str) -> None:
        """Also cuts the connections that it opened."""
        self._http("deleteSshKey", key_id=id).send()

    def server(self) -> models.SshServer:
        return self._http("getSshServer").to(models.SshServer)
