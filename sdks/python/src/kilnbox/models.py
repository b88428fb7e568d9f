# Generated from openapi.json by `npm run generate`. Don't edit it.

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from kilnbox._wire import Model


class Organization(Model):
    id: str
    name: str
    currency: str
    max_sandboxes: int | None = None
    max_cpu: float | None = None
    max_memory_mb: int | None = None
    max_disk_gb: int | None = None
    max_storage_gb: float | None = None
    max_spend: str | None = None
    max_requests_per_minute: int | None = None
    max_creates_per_minute: int | None = None
    stripe_customer_id: str | None = None
    stripe_customer_label: str | None = None
    """
    Usage that has this label goes to the Stripe customer that its value names.
    """
    prepaid: bool | None = None
    """
    Its sandboxes are paused when it has no credit left.
    """
    warn_at: Sequence[float] | None = None
    """
    The shares of a spend limit, or of its credit, at which an event warns it, such as 0.8.
    """
    suspended: bool | None = None
    """
    Its keys and URLs are refused, and its sandboxes are paused.
    """
    zero_retention: bool | None = None
    """
    Every sandbox is ephemeral, and nothing new is stored.
    """
    created_at: datetime
    deleted_at: datetime | None
    erased_at: datetime | None
    """
    When the last of a deleted organization's data was removed.
    """


class ClusterKey(Model):
    id: str
    scopes: Sequence[str] | None


class Authority(Model):
    isolation: str
    acceleration: str
    network: str
    credentials: str


class ClusterAuthority(Model):
    shared: Authority
    dedicated: Authority
    hardened: Authority


class ClusterInfo(Model):
    version: str
    organization: Organization
    key: ClusterKey
    limits: Mapping[str, float]
    defaults: Mapping[str, str | float]
    runtimes: Sequence[str]
    """
    Those that some node offers to your organization.
    """
    images: Sequence[str]
    """
    The built-in images that some node has for your organization.
    """
    authority: ClusterAuthority | None


class Failure(Model):
    kind: str
    console: str
    """
    The last that its kernel printed. A container has no console.
    """
    recoverable_until: datetime | None
    """
    When its kept disk expires. Null if there is none.
    """
    snapshot_id: str | None
    """
    Its kept disk, which a new sandbox can also start from.
    """


class SandboxEgress(Model):
    allow: Sequence[str] | None


class SandboxSecret(Model):
    name: str


class SandboxVolume(Model):
    name: str
    path: str
    read_only: bool


class SandboxLifecycle(Model):
    idle_timeout_ms: int | None
    on_timeout: str
    auto_resume: bool
    max_lifetime_ms: int | None
    paused_ttl_ms: int | None
    checkpoint_interval_ms: int | None
    failed_ttl_ms: int


class SandboxPlacement(Model):
    region: str | None = None
    labels: Mapping[str, str] | None = None
    require_kvm: bool | None = None


class SandboxKeptAwakeBy(Model):
    kind: str
    process_id: str | None = None


class SnapshotInfo(Model):
    id: str
    name: str | None
    kind: str
    sandbox_id: str
    image: str
    isolation: str
    cpu: float
    memory_mb: int
    disk_gb: int
    image_id: str | None
    """
    Which build of its image it has. Null for a built-in one.
    """
    runtime: str
    """
    That of its sandbox, which sandboxes that start from it inherit.
    """
    metadata: Mapping[str, str]
    memory: bool
    size_bytes: int
    """
    All that it refers to, some of which others may share.
    """
    pool_size: int
    stored: bool
    """
    It is in the store, so it would outlast the loss of its node.
    """
    node: str
    created_at: datetime


class SnapshotDetail(Model):
    id: str
    name: str | None
    kind: str
    sandbox_id: str
    image: str
    isolation: str
    cpu: float
    memory_mb: int
    disk_gb: int
    image_id: str | None
    """
    Which build of its image it has. Null for a built-in one.
    """
    runtime: str
    """
    That of its sandbox, which sandboxes that start from it inherit.
    """
    metadata: Mapping[str, str]
    memory: bool
    size_bytes: int
    """
    All that it refers to, some of which others may share.
    """
    pool_size: int
    stored: bool
    """
    It is in the store, so it would outlast the loss of its node.
    """
    node: str
    created_at: datetime
    pool_ready: int
    pool_error: str | None = None


class ImageStart(Model):
    cmd: str | None = None
    argv: Sequence[str] | None = None
    cwd: str | None = None
    ready_cmd: str | None = None
    ready_port: int | None = None
    timeout_ms: int


class BuildInfo(Model):
    id: str
    name: str
    state: str
    image_id: str | None
    error: str | None
    line: int | None
    """
    Of the Dockerfile, if a step failed.
    """
    created_at: datetime


class VolumeInfo(Model):
    id: str
    name: str
    size_gb: int
    saved_at: datetime | None
    """
    When what it holds was last stored.
    """
    created_at: datetime


class VolumeDetailAttachedTo(Model):
    sandbox_id: str
    read_only: bool
    saving: bool
    """
    The sandbox has ended, and what it wrote isn't stored yet.
    """


class SignedUrl(Model):
    id: str
    url: str
    expires_at: datetime


class SigningKey(Model):
    id: str
    created_at: datetime


class ExecResult(Model):
    exit_code: int
    """
    124 on a timeout, and 128 plus the signal's number when killed.
    """
    signal: str | None
    timed_out: bool
    oom_killed: bool
    duration_ms: int
    process_id: str
    stdout: str
    stderr: str
    omitted_bytes: int


class ProcessExit(Model):
    exit_code: int
    """
    124 on a timeout, and 128 plus the signal's number when killed.
    """
    signal: str | None
    timed_out: bool
    oom_killed: bool
    duration_ms: int


class FileEntry(Model):
    name: str
    path: str
    type: str
    """
    file, directory, symlink or other.
    """
    size_bytes: int
    mode: str
    uid: int
    gid: int
    modified_at: datetime
    target: str | None = None
    """
    What a symlink holds.
    """


class FileMatch(Model):
    path: str
    line: int
    text: str


class CodeResultResult(Model):
    main: bool
    """
    The value of the last expression, and not something that was displayed.
    """
    text: str | None = None
    html: str | None = None
    markdown: str | None = None
    latex: str | None = None
    svg: str | None = None
    png: str | None = None
    jpeg: str | None = None
    pdf: str | None = None
    json_: Any | None = None
    data: Any | None = None
    """
    A DataFrame's first 1,000 rows, as `{columns, index, data}`.
    """
    chart: Any | None = None
    """
    The data of a Matplotlib figure.
    """


class CodeResultError(Model):
    name: str
    value: str
    traceback: str


class CodeContext(Model):
    id: str
    language: str
    busy: bool


class GitOutput(Model):
    output: str
    omitted_bytes: int


class GitStatusFile(Model):
    path: str
    from_: str | None = None
    staged: str | None
    unstaged: str | None


class GitBranch(Model):
    name: str
    commit: str
    current: bool


class GitCommit(Model):
    commit: str
    author_name: str
    author_email: str
    authored_at: str
    message: str


class Port(Model):
    port: int
    address: str


class PortAccess(Model):
    port: int
    public: bool
    url: str


class PreviewUrl(Model):
    id: str
    url: str
    expires_at: datetime
    token: str


class TcpAddress(Model):
    id: str
    host: str
    port: int
    expires_at: datetime


class SshServer(Model):
    host: str | None
    port: int | None
    host_key: str
    """
    As in a known_hosts file, after the host's name.
    """


class SshAccess(Model):
    id: str
    host: str
    port: int
    user: str
    """
    A signed token. It needs no key or password, so keep it secret.
    """
    host_key: str
    """
    As in a known_hosts file, after the host's name.
    """
    command: str
    expires_at: datetime


class SshKey(Model):
    id: str
    org_id: str
    name: str
    fingerprint: str
    public_key: str
    allow_from: Sequence[str] | None
    expires_at: datetime | None
    created_at: datetime


class ScreenSize(Model):
    width: int
    height: int


class DesktopActionsResultResult(Model):
    image: str | None = None
    """
    A PNG, in base64.
    """
    coordinate: Sequence[int] | None = None
    """
    [x, y], in pixels from the top left.
    """


class DesktopWindow(Model):
    id: int
    title: str
    app: str
    focused: bool
    x: int
    y: int
    width: int
    height: int


class Recording(Model):
    id: str
    state: str
    size_bytes: int


class BrowserUrl(Model):
    id: str
    cdp_url: str
    expires_at: datetime


class Agent(Model):
    name: str
    version: str | None


class AgentToolCall(Model):
    id: str
    title: str
    kind: str
    status: str
    input: str | None = None
    """
    JSON, in the tool's own shape.
    """
    output: str | None = None


class AgentTurn(Model):
    turn: int
    offset: int
    """
    Where its first event is.
    """


class AgentEventDiff(Model):
    path: str
    old_text: str | None
    new_text: str


class AgentFailure(Model):
    kind: str
    message: str


class Egress(Model):
    allow: Sequence[str] | None
    """
    Null is open, and an empty list is closed.
    """
    deny: Sequence[str] | None = None
    """
    Addresses and ranges that an open sandbox may not reach.
    """


class Refusal(Model):
    protocol: str
    target: str
    port: int | None
    reason: str
    at: datetime


class Secret(Model):
    name: str
    hosts: Sequence[str]
    header: str
    updated_at: datetime


class UsageItem(Model):
    sandbox_id: str | None = None
    snapshot_id: str | None = None
    volume_id: str | None = None
    image_id: str | None = None
    key_id: str | None = None
    from_: datetime | None = None
    to: datetime | None = None
    metadata: Mapping[str, str | None] | None = None
    seconds: float
    provisioned_cpu_seconds: float
    used_cpu_seconds: float
    memory_mb_seconds: float
    disk_gb_seconds: float
    egress_bytes: float
    stored_byte_seconds: float
    volume_byte_seconds: float
    image_byte_seconds: float
    cost: str


class SandboxMetrics(Model):
    at: datetime
    cpu: float
    cpu_used: float | None
    """
    vCPUs, over the last second. This and the other two are null unless it is running.
    """
    memory_mb: int
    memory_used_bytes: int | None
    disk_gb: int
    disk_used_bytes: int | None
    id: str
    name: str | None
    node: str
    sent_bytes_per_second: float | None
    """
    Between its last two samples. Null until it has had two.
    """
    received_bytes_per_second: float | None
    """
    Between its last two samples. Null until it has had two.
    """


class Metrics(Model):
    at: datetime
    cpu: float
    cpu_used: float | None
    """
    vCPUs, over the last second. This and the other two are null unless it is running.
    """
    memory_mb: int
    memory_used_bytes: int | None
    disk_gb: int
    disk_used_bytes: int | None


class MetricsSample(Model):
    at: datetime
    cpu_used: float
    """
    vCPUs. This and the network's bytes are since the sample before.
    """
    memory_used_bytes: int
    memory_cache_bytes: int
    disk_used_bytes: int
    sent_bytes: int
    received_bytes: int


class PlanRates(Model):
    sandbox_hour: str | None = None
    cpu_hour: str | None = None
    memory_gb_hour: str | None = None
    disk_gb_hour: str | None = None
    used_cpu_hour: str | None = None
    egress_gb: str | None = None
    stored_gb_hour: str | None = None
    volume_gb_hour: str | None = None
    image_gb_hour: str | None = None


class PlanRatesByRuntime(Model):
    sandbox_hour: str | None = None
    cpu_hour: str | None = None
    memory_gb_hour: str | None = None
    disk_gb_hour: str | None = None
    used_cpu_hour: str | None = None
    egress_gb: str | None = None
    stored_gb_hour: str | None = None
    volume_gb_hour: str | None = None
    image_gb_hour: str | None = None


class PlanRatesByImage(Model):
    sandbox_hour: str | None = None
    cpu_hour: str | None = None
    memory_gb_hour: str | None = None
    disk_gb_hour: str | None = None
    used_cpu_hour: str | None = None
    egress_gb: str | None = None
    stored_gb_hour: str | None = None
    volume_gb_hour: str | None = None
    image_gb_hour: str | None = None


class LedgerNode(Model):
    id: str
    reported_through: datetime


class LedgerUnsentToStripe(Model):
    id: str
    org_id: str
    customer: str
    from_: datetime
    to: datetime
    cost: str
    state: str
    error: str | None


class Ledger(Model):
    reported_through: datetime
    nodes: Sequence[LedgerNode]
    unsent_to_stripe: Sequence[LedgerUnsentToStripe]


class Credit(Model):
    id: str
    plan_id: str | None
    """
    Set if a plan includes it.
    """
    note: str
    amount: str
    used: str
    remaining: str
    """
    Zero once it has expired.
    """
    granted_at: datetime
    expires_at: datetime | None


class InvoiceLine(Model):
    kind: str
    description: str
    plan_id: str | None = None
    credit_id: str | None = None
    meter: str | None = None
    runtime: str | None = None
    """
    Set if the rate is that runtime's own.
    """
    image: str | None = None
    """
    Set if the rate is that image's own.
    """
    label_value: str | None = None
    """
    In an invoice that is split by a label.
    """
    quantity: str | None = None
    unit: str | None = None
    rate: str | None = None
    exact_amount: str
    amount: str
    """
    In the currency's own unit, such as cents.
    """


class InvoiceGroup(Model):
    label_value: str | None
    subtotal: str
    """
    In the currency's own unit, such as cents.
    """


class NewKey(Model):
    id: str
    org_id: str
    name: str
    scopes: Sequence[str] | None
    """
    Null is all of them.
    """
    parent_id: str | None
    """
    The key that made it.
    """
    expires_at: datetime | None
    revoked_at: datetime | None
    last_used_at: datetime | None
    created_at: datetime
    secret: str
    """
    Shown only here.
    """


class KeyInfo(Model):
    id: str
    org_id: str
    name: str
    scopes: Sequence[str] | None
    """
    Null is all of them.
    """
    parent_id: str | None
    """
    The key that made it.
    """
    expires_at: datetime | None
    revoked_at: datetime | None
    last_used_at: datetime | None
    created_at: datetime


class Limit(Model):
    label: str
    value: str | None
    max_sandboxes: int | None = None
    max_cpu: float | None = None
    max_memory_mb: int | None = None
    max_disk_gb: int | None = None
    max_storage_gb: float | None = None
    max_spend: str | None = None


class Quota(Model):
    sandboxes: int
    cpu: float
    memory_mb: int
    disk_gb: int
    stored_bytes: int
    spend_limit_reached: bool
    max_sandboxes: int | None = None
    max_cpu: float | None = None
    max_memory_mb: int | None = None
    max_disk_gb: int | None = None
    max_storage_gb: float | None = None
    max_spend: str | None = None


class NewWebhook(Model):
    id: str
    url: str
    types: Sequence[str] | None
    """
    Null is all of them.
    """
    pending: int
    last_attempt_at: datetime | None
    last_error: str | None
    created_at: datetime
    secret: str
    """
    Shown only here.
    """


class Webhook(Model):
    id: str
    url: str
    types: Sequence[str] | None
    """
    Null is all of them.
    """
    pending: int
    last_attempt_at: datetime | None
    last_error: str | None
    created_at: datetime


class AuditEntryActor(Model):
    type: str
    id: str | None
    address: str


class Rates(Model):
    sandbox_hour: str | None = None
    cpu_hour: str | None = None
    memory_gb_hour: str | None = None
    disk_gb_hour: str | None = None
    used_cpu_hour: str | None = None
    egress_gb: str | None = None
    stored_gb_hour: str | None = None
    volume_gb_hour: str | None = None
    image_gb_hour: str | None = None


class OrganizationDefaultsPlan(Model):
    name: str | None = None
    rates: Rates
    monthly_fee: str | None = None
    """
    Charged in proportion to the time for which the plan is in effect.
    """
    included_credit: str | None = None
    """
    Granted for each month, and lost at its end.
    """
    rates_by_runtime: Mapping[str, Rates] | None = None
    """
    Each goes over the same rate in `rates`.
    """
    rates_by_image: Mapping[str, Rates] | None = None
    """
    By the image's name. Each goes over the same rate in `rates` and in `ratesByRuntime`.
    """


class OrganizationDefaultsCredit(Model):
    amount: str
    note: str | None = None
    """
    The organization sees it, also on its invoices.
    """
    ttl_ms: int | None = None


class NodeCapacity(Model):
    cpu: float
    memory_mb: float
    disk_gb: float


class NodePoolShape(Model):
    image: str
    isolation: str
    cpu: float
    memory_mb: int
    disk_gb: int
    nested_virtualization: bool | None = None


class NodePool(Model):
    shape: NodePoolShape
    target: int
    ready: int
    error: str | None = None


class NodeRuntime(Model):
    name: str
    version: str
    acceleration: str
    compatibility: str | None = None
    nested_virtualization: bool | None = None


class NodeReserved(Model):
    cpu: float
    memory_mb: float
    disk_gb: float


class JoinToken(Model):
    token: str
    url: str
    expires_at: datetime


class Pool(Model):
    image: str
    isolation: str
    cpu: float
    memory_mb: int
    disk_gb: int
    nested_virtualization: bool | None = None
    min: int
    max: int
    target: int
    ready: int
    source: str


class StoreEncryption(Model):
    done: bool
    """
    If false, the work goes on. Ask again to wait for it.
    """
    encrypted: int
    """
    Paused sandboxes, snapshots, volumes and images, so far.
    """
    failures: Sequence[str]


class ConsoleLink(Model):
    url: str
    expires_at: datetime


class ConsoleSession(Model):
    id: str
    name: str
    """
    The person, or the key that they signed in with.
    """
    operator: bool
    address: str
    created_at: datetime
    expires_at: datetime


class SandboxInfo(Model):
    id: str
    name: str | None
    state: str
    reason: str | None = None
    """
    Why it was killed or failed, or why it was paused if no call asked for that.
    """
    failure: Failure | None = None
    image: str
    isolation: str
    cpu: float
    memory_mb: int
    disk_gb: int
    image_id: str | None
    """
    Which build of its image it has. Null for a built-in one.
    """
    runtime: str
    """
    What it runs on.
    """
    nested_virtualization: bool
    """
    It has /dev/kvm.
    """
    ephemeral: bool
    """
    Nothing of it is kept once it ends.
    """
    metadata: Mapping[str, str]
    egress: SandboxEgress
    secrets: Sequence[SandboxSecret]
    public_ports: Sequence[int]
    all_ports_public: bool
    """
    Only one made through the E2B compatibility API has this, or a deadline.
    """
    deadline_at: datetime | None
    volumes: Sequence[SandboxVolume]
    lifecycle: SandboxLifecycle
    memory: bool | None
    """
    Whether its last pause, or the fork or snapshot that it came from, kept memory.
    """
    frozen: bool
    """
    It is a paused container, whose memory stays on its host and won't outlast that.
    """
    paused_at: datetime | None
    stored: bool
    """
    It is paused, and in the store, so it would outlast the loss of its node.
    """
    recovered_from: datetime | None
    """
    If its node was lost: the time of the pause that it went back to.
    """
    placement: SandboxPlacement | None
    authority: Authority
    start: str | None
    node: str
    parent_id: str | None
    snapshot_id: str | None
    created_at: datetime
    kept_awake_by: Sequence[SandboxKeptAwakeBy] | None = None
    idle_at: datetime | None = None
    """
    When its idle timeout runs out, if nothing keeps it awake.
    """
    control_url: str | None = None
    """
    Lasts an hour. Revoke it by the id `first`.
    """


class ImageInfo(Model):
    id: str
    name: str
    published: bool
    digest: str
    """
    Of the OCI manifest that it was made from.
    """
    size_bytes: int
    user: str
    workdir: str | None
    env: Mapping[str, str]
    start: ImageStart | None
    created_at: datetime


class VolumeDetail(Model):
    id: str
    name: str
    size_gb: int
    saved_at: datetime | None
    """
    When what it holds was last stored.
    """
    created_at: datetime
    attached_to: Sequence[VolumeDetailAttachedTo]


class ProcessInfo(Model):
    id: str
    pid: int
    command: str
    started_at: datetime
    output_bytes: int
    pty: bool
    exit: ProcessExit | None


class CodeResult(Model):
    context_id: str
    results: Sequence[CodeResultResult]
    error: CodeResultError | None
    timed_out: bool
    state_lost: bool
    """
    The interpreter ended, in this cell or since the last, and its variables with it.
    """
    duration_ms: int
    omitted_bytes: int
    stdout: str
    stderr: str


class GitStatus(Model):
    branch: str | None
    commit: str | None
    upstream: str | None
    ahead: int
    behind: int
    files: Sequence[GitStatusFile]


class DesktopActionsResult(Model):
    results: Sequence[DesktopActionsResultResult]
    """
    One for each action.
    """
    screenshot: str | None = None
    """
    A PNG, in base64.
    """


class AgentPermission(Model):
    id: str
    tool_call: AgentToolCall


class AgentEvent(Model):
    type: str
    offset: int
    """
    Where to carry on from after this event.
    """
    at: datetime
    turn: int
    text: str | None = None
    tool_call: AgentToolCall | None = None
    diff: AgentEventDiff | None = None
    permission_id: str | None = None
    stop_reason: str | None = None
    failure: AgentFailure | None = None
    truncated: bool | None = None
    """
    A text in it was too long, and has been cut.
    """


class Usage(Model):
    items: Sequence[UsageItem]
    currency: str
    complete_through: datetime
    """
    With these filters, totals before this never change.
    """


class Plan(Model):
    id: str
    name: str
    effective_from: datetime
    rates: PlanRates
    monthly_fee: str | None = None
    included_credit: str | None = None
    rates_by_runtime: Mapping[str, PlanRatesByRuntime] | None = None
    rates_by_image: Mapping[str, PlanRatesByImage] | None = None


class Credits(Model):
    balance: str
    currency: str
    items: Sequence[Credit]
    """
    In the order of their use.
    """


class Invoice(Model):
    month: str
    org_id: str
    org_name: str
    currency: str
    from_: datetime
    to: datetime
    final: bool
    """
    A final invoice never changes.
    """
    lines: Sequence[InvoiceLine]
    groups: Sequence[InvoiceGroup] | None = None
    """
    The usage of each value, in an invoice that is split by a label.
    """
    subtotal: str
    """
    In the currency's own unit, such as cents.
    """
    credits: str
    """
    In the currency's own unit, such as cents.
    """
    total: str
    """
    In the currency's own unit, such as cents.
    """


class AuditEntry(Model):
    id: str
    """
    The request's.
    """
    at: datetime
    org_id: str | None
    actor: AuditEntryActor
    action: str
    """
    The route's operationId.
    """
    targets: Sequence[str]
    outcome: str
    """
    `ok`, `started`, `abandoned`, or an error code.
    """
    trace_id: str


class OrganizationDefaults(Model):
    currency: str | None = None
    plan: OrganizationDefaultsPlan | None = None
    credit: OrganizationDefaultsCredit | None = None
    prepaid: bool | None = None


class Node(Model):
    address: str
    org_id: str | None = None
    acceleration: str
    region: str | None = None
    labels: Mapping[str, str]
    capacity: NodeCapacity
    pools: Sequence[NodePool]
    images: Sequence[str]
    machine: str
    memory_pressure: float
    cached: Sequence[str]
    template_blobs: bool | None = None
    runtimes: Sequence[NodeRuntime] | None = None
    id: str
    state: str
    reserved: NodeReserved
    sandboxes: int
    snapshots: int
    volumes: int
    """
    Those that are written to here, or are still to be stored from here.
    """


class AgentSession(Model):
    id: str
    agent: str
    cwd: str
    model: str | None
    permissions: str
    state: str
    turns: int
    offset: int
    """
    Where its next event will be.
    """
    pending_permissions: Sequence[AgentPermission]
    created_at: datetime
