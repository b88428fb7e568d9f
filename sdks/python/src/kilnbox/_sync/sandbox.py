# Generated from _async/sandbox.py by `npm run generate`. Don't edit it.
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from typing_extensions import Self, Unpack

from kilnbox import models
from kilnbox._config import base_url
from kilnbox._sync import io
from kilnbox._sync.desktop import Browser
from kilnbox._sync.http import Call, Http
from kilnbox._sync.workspace import Workspace
from kilnbox.errors import NotFoundError
from kilnbox.types import (
    ChildSettings,
    Connection,
    Instant,
    SandboxChanges,
    SandboxFilter,
    SandboxSettings,
    Size,
    UrlTerms,
)

Sandboxes = list["Sandbox"]


def _split(options: Mapping[str, Any]) -> tuple[Http, dict[str, Any]]:
    """Parts the connection's options from the call's own."""
    own = dict(options)
    connection = {name: own.pop(name) for name in Connection.__annotations__ if name in own}
    return Http.with_key(cast(Connection, connection)), own


def _with_named_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    secrets = settings.get("secrets")
    if isinstance(secrets, str):
        raise TypeError(f"`secrets` is a list of names. Give [{secrets!r}].")
    return {**settings} if secrets is None else {**settings, "secrets": [{"name": name} for name in secrets]}


def _launch(http: Http, call: Call) -> list[models.SandboxInfo]:
    """If this is interrupted, a repeat of the request finds out which sandboxes it made, and they are deleted."""

    def send() -> list[models.SandboxInfo]:
        answer = call.json()
        return [models.SandboxInfo.model_validate(each) for each in answer.get("items", [answer])]

    try:
        return send()
    except BaseException as error:
        if not isinstance(error, Exception):
            (call.body or {}).pop("waitMs", None)
            with io.cleanup():
                for info in send():
                    http("deleteSandbox", id=info.id).send()
        raise


class Sandbox(Workspace):
    """A `with` block kills it at its end, also after Ctrl-C or a cancellation.

    >>> with Sandbox.create(isolation="hardened") as box:
    ...     print((box.commands.run("echo hi")).stdout)
    """

    def __init__(self, http: Http, info: models.SandboxInfo) -> None:
        super().__init__(http, info.id)
        self._cluster = http
        self.control_url = info.control_url
        """Lasts an hour from its creation, and is known only to the handle that made it."""
        self.info = info.model_copy(update={"control_url": None})
        """As of the last call that changed it, or the last `refresh`."""
        self.created = info.control_url is not None
        """Whether the call that gave this handle made the sandbox."""
        self.browser = Browser(self._http, self.files)

    def __repr__(self) -> str:
        return f"<Sandbox {self.info.name or self.id}: {self.info.state}, {self.info.image} on {self.info.runtime}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with io.cleanup() if kind else io.shielded():
            self.kill()

    @classmethod
    def create(cls, *, idempotency_key: str | None = None, **settings: Unpack[SandboxSettings]) -> Self:
        """Gives a running sandbox."""
        http, own = _split(settings)
        [info] = _launch(http, http("createSandbox", **_with_named_secrets(own)).with_key(idempotency_key))
        return cls(http, info)

    @classmethod
    def get_or_create(cls, **settings: Unpack[SandboxSettings]) -> Self:
        """The sandbox with this `name`, which may be paused. The other settings apply only if it has to be created."""
        http, own = _split(settings)
        call = http("getOrCreateSandbox", **_with_named_secrets(own)).repeatable()
        return cls(http, call.to(models.SandboxInfo))

    @classmethod
    def connect(cls, id_or_name: str, **connection: Unpack[Connection]) -> Self:
        http = Http.with_key(connection)
        return cls(http, http("getSandbox", id=id_or_name).to(models.SandboxInfo))

    @staticmethod
    def from_control_url(url: str, *, headers: Mapping[str, str] | None = None) -> Workspace:
        """Needs no API key."""
        base = base_url(url)
        grant = Http(base, headers or {}, "/v1/control/{token}")("getGrant").json()
        return Workspace(Http(base, headers or {}, "/v1/sandboxes/{id}"), grant["sandboxId"])

    @staticmethod
    def list(**filter: Unpack[SandboxFilter]) -> Generator[models.SandboxInfo, None]:
        """Newest first. Those that have ended are listed only when `state` asks for them."""
        http, own = _split(filter)
        return http("listSandboxes", **own).pages(models.SandboxInfo)

    @staticmethod
    def kill_all(**filter: Unpack[SandboxFilter]) -> int:
        """Kills all that match the filter, which may not be empty, and says how many there were."""
        http, own = _split(filter)
        return int((http("deleteSandboxes", **own).send()).headers.get("kilnbox-deleted", 0))

    @staticmethod
    def cluster_info(**connection: Unpack[Connection]) -> models.ClusterInfo:
        """The cluster's version and limits, and what each tier would get."""
        return Http.with_key(connection)("getInfo").to(models.ClusterInfo)

    def refresh(self) -> models.SandboxInfo:
        return self._change(self._http("getSandbox"))

    def update(self, **changes: Unpack[SandboxChanges]) -> models.SandboxInfo:
        return self._change(self._http("patchSandbox").with_fields(changes))

    def pause(self, *, memory: bool = True) -> models.SandboxInfo:
        """Saves it and frees its CPU and memory. Any call into it wakes it."""
        return self._change(self._http("pauseSandbox", memory=memory))

    def resume(self, *, memory: bool = True) -> models.SandboxInfo:
        """With `memory=False` it boots from its disk, whatever else was kept."""
        return self._change(self._http("resumeSandbox", memory=memory))

    def resize(self, *, restart: bool = False, **size: Unpack[Size]) -> models.SandboxInfo:
        """A change that needs a boot from its disk fails with `restart_required`, unless `restart` allows that."""
        return self._change(self._http("resizeSandbox", restart=restart, **size))

    def recover(self, *, name: str | None = None) -> models.SandboxInfo:
        """Boots a failed sandbox from its disk. Give `name` if another sandbox has taken its own."""
        return self._change(self._http("recoverSandbox", name=name))

    def revert(self, snapshot: str, *, memory: bool = True) -> models.SandboxInfo:
        """Discards its memory and disk for a snapshot's. It keeps its id, settings and URLs."""
        return self._change(self._http("revertSandbox", snapshot=snapshot, memory=memory))

    def fork(self, count: int | None = None, *, children: Sequence[ChildSettings] | None = None) -> Sandboxes:
        """Copies it, with its memory and processes, into new sandboxes: all of them, or none.

        >>> a, b = box.fork(count=2)
        """
        each = None if children is None else [_with_named_secrets(child) for child in children]
        infos = _launch(self._cluster, self._http("forkSandbox", count=count, children=each))
        return [Sandbox(self._cluster, info) for info in infos]

    def snapshot(
        self, name: str | None = None, *, move_name: bool | None = None, pool_size: int = 0, memory: bool = True
    ) -> models.SnapshotInfo:
        """Saves it as it is now, and lets it carry on."""
        call = self._http("createSnapshot", name=name, move_name=move_name, pool_size=pool_size, memory=memory)
        return call.to(models.SnapshotInfo)

    def kill(self) -> None:
        """Ends it and discards its disk. Safe to repeat."""
        # It did exist, so it has ended, and the record of that has expired.
        with suppress(NotFoundError):
            self._http("deleteSandbox").send()

    def create_control_url(self, **terms: Unpack[UrlTerms]) -> models.SignedUrl:
        """Its holder can work in this sandbox and do nothing else."""
        return self._http("createControlUrl", **terms).to(models.SignedUrl)

    def preview_url(
        self, port: int, *, wake: bool | None = None, host_header: str | None = None, **terms: Unpack[UrlTerms]
    ) -> models.PreviewUrl:
        call = self._http("createPreviewUrl", port=port, wake=wake, host_header=host_header, **terms)
        return call.to(models.PreviewUrl)

    def tcp_address(self, port: int, **terms: Unpack[UrlTerms]) -> models.TcpAddress:
        """A public address for any protocol over TCP. It asks for no token, so give `allow_from`."""
        return self._http("createTcpAddress", port=port, **terms).to(models.TcpAddress)

    def ssh(self, **terms: Unpack[UrlTerms]) -> models.SshAccess:
        """A user name with which any SSH client gets in, with no key or password."""
        return self._http("createSshToken", **terms).to(models.SshAccess)

    def set_public(self, port: int, public: bool = True) -> models.PortAccess:
        return self._http("setPort", port=port, public=public).to(models.PortAccess)

    def revoke_url(self, url_id: str) -> None:
        """The control URL that came with the sandbox has the id "first"."""
        self._http("revokeUrl", url_id=url_id).send()

    def egress(self) -> models.Egress:
        return self._http("getEgress").to(models.Egress)

    def set_egress(self, allow: Sequence[str] | None, *, deny: Sequence[str] | None = None) -> models.Egress:
        """Replaces what it may reach. None is open, and an empty list is closed."""
        return self._http("setEgress", deny=deny).with_fields({"allow": allow}).to(models.Egress)

    def refusals(self) -> Generator[models.Refusal, None]:
        return self._http("listRefusals").pages(models.Refusal)

    def usage(self, *, since: Instant | None = None, until: Instant | None = None) -> models.UsageItem:
        """What it has used and cost, up to a second or two ago. It can still be read once the sandbox has ended."""
        return (self._http("getUsage", sandbox_id=self.id, since=since, until=until).to(models.Usage)).items[0]

    def metrics(self) -> models.Metrics:
        """Doesn't wake it."""
        return self._http("getMetrics").to(models.Metrics)

    def metrics_history(self) -> Generator[models.MetricsSample, None]:
        """A sample for every 10 seconds of the last hour that it ran, oldest first."""
        return self._http("getMetricsHistory").pages(models.MetricsSample)

    def _change(self, call: Call) -> models.SandboxInfo:
        self.info = call.repeatable().to(models.SandboxInfo)
        return self.info
