# Generated from _async/batch.py by `npm run generate`. Don't edit it.
import uuid
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from typing_extensions import Unpack

from kilnbox._sync import io
from kilnbox._sync.sandbox import Sandbox
from kilnbox.errors import KilnboxError
from kilnbox.results import Outcome, Progress
from kilnbox.types import Connection, SandboxSettings

Item = TypeVar("Item")
Value = TypeVar("Value")

LABEL = "kilnbox.batch"
WAIT_SECONDS = 240
# If the program is killed, its sandboxes pause when they are idle, and are deleted this much later.
ABANDONED_SECONDS = 3600
FAULTS = {"connection_failed", "unavailable", "no_capacity", "host_disk_full", "internal", "start_failed"}
# A sandbox that crashed in another way was brought down by the code that it ran.
CRASHES = {"host_lost", "vmm_exit", "unknown"}


def _is_infrastructure_fault(error: Exception, box: Sandbox | None) -> bool:
    if not isinstance(error, KilnboxError):
        return False
    if not box or error.code not in ("not_running", "sandbox_failed", "interrupted"):
        return error.code in FAULTS
    try:
        info = box.refresh()
    except KilnboxError:
        return True
    return info.failure.kind in CRASHES if info.failure else info.recovered_from is not None


def map_sandboxes(
    function: Callable[[Sandbox, Item], io.Result[Value]],
    inputs: Iterable[Item],
    *,
    concurrency: int = 10,
    retries: int = 2,
    on_progress: Callable[[Progress], object] | None = None,
    **settings: Unpack[SandboxSettings],
) -> list[Outcome[Item, Value]]:
    """Calls the function for each input, each time with a new sandbox, and gives the outcomes in the inputs' order.

    An input is tried again, up to `retries` times, only after a fault of the infrastructure. Any other exception is
    its outcome's `error`. Ctrl-C or a cancellation deletes every sandbox.
    """
    if concurrency < 1 or retries < 0:
        raise ValueError("Give a concurrency of at least 1, and retries of at least 0.")
    label = {LABEL: uuid.uuid4().hex}
    settings["metadata"] = {**settings.get("metadata", {}), **label}
    settings["lifecycle"] = {"paused_ttl": ABANDONED_SECONDS, "failed_ttl": 0, **settings.get("lifecycle", {})}
    settings.setdefault("wait", WAIT_SECONDS)
    outcomes: list[Outcome[Item, Value]] = [Outcome(each) for each in inputs]
    waiting = iter(outcomes)
    running: set[str] = set()
    ended: list[None] = []
    failed: list[None] = []
    stopped = False

    def create() -> Sandbox:
        while True:
            others = bool(running)
            try:
                return Sandbox.create(**settings)
            except KilnboxError as error:
                # The batch's own sandboxes may be what is in the way, and they will end.
                if stopped or error.code not in ("quota_exceeded", "no_capacity") or not (others or running):
                    raise
                io.sleep(1)

    def attempt(outcome: Outcome[Item, Value]) -> bool:
        """Says whether it is worth another."""
        box = None
        try:
            box = create()
            outcome.sandbox_id = box.id
            running.add(box.id)
            if not stopped:
                outcome.value, outcome.error = function(box, outcome.input), None
            return False
        except Exception as error:
            outcome.error = error
            return not stopped and _is_infrastructure_fault(error, box)
        finally:
            if box:
                with io.cleanup():
                    box.kill()
                running.discard(box.id)

    def work() -> None:
        while not stopped and (outcome := next(waiting, None)):
            outcome.attempts = 1
            while attempt(outcome) and outcome.attempts <= retries:
                outcome.attempts += 1
            # Lists, since appending to one is safe among threads.
            ended.append(None)
            if outcome.error:
                failed.append(None)
            if not stopped:
                io.tell(on_progress, Progress(len(ended), len(failed), len(outcomes)))

    def stop() -> None:
        nonlocal stopped
        stopped = True
        connection = {name: value for name, value in settings.items() if name in Connection.__annotations__}
        Sandbox.kill_all(metadata=label, **cast(Connection, connection))

    io.run_workers(min(concurrency, len(outcomes)), work, stop)
    # For any whose own deletion failed.
    with io.cleanup():
        stop()
    return outcomes
