"""The types of arguments. A duration is a number of seconds, or a `timedelta`."""

import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Literal

from typing_extensions import Required, TypedDict

Duration = float | timedelta
Instant = datetime | date | str
Path = str | os.PathLike[str]
Isolation = Literal["shared", "dedicated", "hardened"]
Language = Literal["python", "javascript", "typescript", "bash", "r"]
Command = str | Sequence[Path]
"""A string is a line for bash. A list is a program and its arguments, which no shell sees."""


class Connection(TypedDict, total=False):
    url: str
    """Defaults to KILNBOX_URL."""
    api_key: str
    """Defaults to KILNBOX_API_KEY."""
    headers: Mapping[str, str]
    """Sent with every request: a `traceparent`, say."""


class Lifecycle(TypedDict, total=False):
    """None switches a timer off."""

    idle_timeout: Duration | None
    on_timeout: Literal["pause", "kill"]
    auto_resume: bool
    max_lifetime: Duration | None
    paused_ttl: Duration | None
    checkpoint_interval: Duration | None
    failed_ttl: Duration


class Egress(TypedDict, total=False):
    allow: Required[Sequence[str] | None]
    """None is open, and an empty list is closed."""
    deny: Sequence[str]


class Mount(TypedDict, total=False):
    name: Required[str]
    path: Required[Path]
    read_only: bool


class Placement(TypedDict, total=False):
    region: str
    labels: Mapping[str, str]
    require_kvm: bool


class ScreenSize(TypedDict):
    width: int
    height: int


class ChildSettings(TypedDict, total=False):
    """What is left out is the parent's."""

    name: str
    isolation: Isolation
    env: Mapping[str, str]
    metadata: Mapping[str, str | None]
    lifecycle: Lifecycle
    egress: Egress
    secrets: Sequence[str]


class Size(TypedDict, total=False):
    cpu: float
    memory_mb: int
    disk_gb: int


class SandboxSettings(ChildSettings, Size, Connection, total=False):
    image: str
    from_snapshot: str
    memory: bool
    """With `from_snapshot`, False boots from its disk alone."""
    volumes: Sequence[Mount]
    runtime: str
    nested_virtualization: bool
    ephemeral: bool
    """Its content never leaves its node, and ends with it."""
    desktop: ScreenSize
    placement: Placement
    wait: Duration
    """How long to wait, in order, for quota or capacity."""


class SandboxChanges(TypedDict, total=False):
    """What is left out stays as it is. None removes the name, a label or a variable."""

    name: str | None
    env: Mapping[str, str | None]
    metadata: Mapping[str, str | None]
    lifecycle: Lifecycle


class SandboxFilter(Connection, total=False):
    state: str
    name: str
    metadata: Mapping[str, str]


class UrlTerms(TypedDict, total=False):
    ttl: Duration
    """An hour unless given."""
    allow_from: Sequence[str]
    """The client addresses and ranges that may use it."""


class CommandOptions(TypedDict, total=False):
    cwd: Path | None
    env: Mapping[str, str] | None
    user: str | None
    timeout: Duration | None


class GitOptions(TypedDict, total=False):
    user: str
    timeout: Duration


class GitRemote(GitOptions, total=False):
    token: str
    """It reaches that one command, for that one remote, and is stored nowhere."""
    username: str
    branch: str


class GitAuthor(TypedDict):
    name: str
    email: str


class StartCommand(TypedDict, total=False):
    """With neither `cmd` nor `argv`, it is the image's own ENTRYPOINT and CMD."""

    cmd: str
    argv: Sequence[str]
    ready_cmd: str
    ready_port: int
    timeout: Duration


class Registry(TypedDict, total=False):
    host: Required[str]
    username: str
    password: str
    insecure: bool


class Builder(Size, total=False):
    isolation: Isolation
    egress: Egress
    metadata: Mapping[str, str]


class ImageSettings(TypedDict, total=False):
    start: StartCommand
    """What is already running when a sandbox starts."""
    registries: Sequence[Registry]
    max_size_mb: int
    timeout: Duration
    builder: Builder
    """Settings of the sandbox that does the work."""


class UsageFilter(TypedDict, total=False):
    since: Instant
    until: Instant
    sandbox_id: str
    key_id: str
    metadata: Mapping[str, str]
    complete: bool
    """Only what will never change."""


class AuditFilter(TypedDict, total=False):
    since: Instant
    until: Instant
    action: str
    actor_id: str
    target: str


class Quota(TypedDict, total=False):
    """None is no limit."""

    max_sandboxes: int | None
    max_cpu: float | None
    max_memory_mb: int | None
    max_disk_gb: int | None
    max_storage_gb: float | None
    max_spend: str | None


class OrganizationSettings(Quota, total=False):
    max_requests_per_minute: int | None
    max_creates_per_minute: int | None
    stripe_customer_id: str | None
    stripe_customer_label: str | None
    prepaid: bool
    warn_at: Sequence[float]
    suspended: bool
    zero_retention: bool


class PlanTerms(TypedDict, total=False):
    """Rates have the API's own names, such as "cpuHour"."""

    name: str
    monthly_fee: str
    included_credit: str
    rates_by_runtime: Mapping[str, Mapping[str, str]]
    rates_by_image: Mapping[str, Mapping[str, str]]


class DefaultPlan(PlanTerms):
    rates: Mapping[str, str]


class SignUpCredit(TypedDict, total=False):
    amount: str
    ttl: Duration
    note: str


class PoolShape(Size, total=False):
    image: str
    isolation: Isolation
