"""Cut connections, Ctrl-C, cancellation, and transfers that are larger than memory should be."""

import asyncio
import os
import signal
import socket
import subprocess
import sys

import anyio
import pytest

import kilnbox
from kilnbox import AsyncSandbox, Sandbox
from kilnbox._streams import EventParser


def python(code):
    return subprocess.Popen([sys.executable, "-c", f"from kilnbox import *\n{code}"], stdout=subprocess.PIPE, text=True)


def sleepers(box):
    return box.commands.run("pgrep -cx sleep").stdout.strip()


def test_events_are_read_the_same_wherever_the_chunks_end():
    stream = ':\n\nevent: a\nid: 1\ndata: {"t": "é\u2028"}\n\nevent: end\ndata: 2\n\nevent: cut\ndata: 3\n'.encode()
    for size in range(1, len(stream)):
        parser = EventParser()
        events = [each for at in range(0, len(stream), size) for each in parser.feed(stream[at : at + size])]
        assert events == [("a", "1", {"t": "é\u2028"}), ("end", "", 2)]


def test_output_carries_on_at_its_offset(box, relay):
    through = Sandbox.connect(box.id, url=relay.url)
    relay.cut_after, relay.cuts = 100_000, 4
    seen = []
    through.commands.run("seq 100000", on_stdout=seen.append)
    assert (relay.cuts, "".join(seen)) == (0, "".join(f"{n}\n" for n in range(1, 100_001)))


def test_only_a_call_that_is_safe_to_repeat_is_repeated(box, relay):
    through = Sandbox.connect(box.id, url=relay.url)
    relay.cut_after, relay.cuts = 0, 2
    assert through.commands.run("echo once >>runs; cat runs").stdout == "once\n"
    relay.cuts = 1
    with pytest.raises(kilnbox.ConnectionFailedError):
        through.files.move("runs", "moved")
    assert (relay.requests.count(b"/exec "), relay.requests.count(b"/files/move ")) == (3, 1)


@pytest.mark.parametrize("live", [None, "print"])
def test_ctrl_c_kills_the_command(box, until, live):
    child = python(f"Sandbox.connect({box.id!r}).commands.run('sleep 600', on_stdout={live})")
    until(lambda: sleepers(box) == "1")
    child.send_signal(signal.SIGINT)
    assert child.wait() != 0
    until(lambda: sleepers(box) == "0")


def test_ctrl_c_interrupts_a_cell(box, until):
    child = python(
        f'Sandbox.connect({box.id!r}).run_code(\'kept = 1; open("begun", "w"); __import__("time").sleep(600)\')'
    )
    until(lambda: box.files.exists("begun"))
    child.send_signal(signal.SIGINT)
    child.wait()
    assert box.run_code("kept", timeout=30).text == "1"


@pytest.mark.parametrize("kind", ["asyncio", "anyio"])
def test_a_cancellation_at_any_moment_leaves_no_sandbox(label, kind):
    async def work():
        async with await AsyncSandbox.create(isolation="shared", metadata=label) as box:
            await box.commands.run("sleep 600")

    async def main():
        for delay in (0, 0.002, 0.005, 0.02, 0.05, 0.3):
            if kind == "anyio":
                with anyio.move_on_after(delay):
                    await work()
            else:
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(work(), delay)

    asyncio.run(main())
    assert list(Sandbox.list(metadata=label)) == []
    assert list(Sandbox.list(metadata=label, state="killed"))


def test_a_cancellation_is_not_lost_at_any_step_of_connecting():
    async def is_cancelled(url, steps):
        call = asyncio.create_task(AsyncSandbox.connect("any", url=url))
        for _ in range(steps):
            await asyncio.sleep(0)
        call.cancel()
        await asyncio.wait([call], timeout=20)
        return call.cancelled()

    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert [steps for steps in range(30) if not asyncio.run(is_cancelled(url, steps))] == []


def test_memory_stays_flat_through_a_large_transfer(box, tmp_path):
    mib = 2048 if os.environ.get("FULL_SCALE") else 192
    with (tmp_path / "sent").open("wb") as file:
        file.truncate(mib << 20)
    child = python(f"""
import asyncio, pathlib, resource
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
box, folder = Sandbox.connect({box.id!r}), pathlib.Path({str(tmp_path)!r})
before = peak()
box.files.write("large", folder / "sent")
async def fetch():
    await (await AsyncSandbox.connect(box.id)).files.download("large", folder / "received")
asyncio.run(fetch())
print(peak() - before)""")
    assert int(child.communicate()[0]) < 40
    assert (tmp_path / "received").stat().st_size == mib << 20
    (tmp_path / "received").unlink()


def test_a_batch_keeps_to_its_concurrency_and_retries_only_faults_of_the_infrastructure(label):
    with Sandbox.create(isolation="shared") as box:
        box.files.write("base", "100")
        snapshot = box.snapshot().id
    tries, counts, progress = [], [], []

    def work(box, number):
        tries.append(number)
        counts.append(len(list(Sandbox.list(metadata=label))))
        if number == 1:
            raise ValueError("its own")
        if number == 2:
            box.files.read("/missing")
        if number == 3 or (number == 4 and tries.count(4) == 1):
            raise kilnbox.UnavailableError("The node is away.", "unavailable")
        return int(box.files.read("base")) + number

    settings = {"from_snapshot": snapshot, "metadata": label, "on_progress": progress.append}
    outcomes = kilnbox.map_sandboxes(work, range(6), concurrency=2, retries=1, **settings)
    assert [(each.value, type(each.error).__name__, each.attempts) for each in outcomes] == [
        (100, "NoneType", 1),
        (None, "ValueError", 1),
        (None, "FileMissingError", 1),
        (None, "UnavailableError", 2),
        (104, "NoneType", 2),
        (105, "NoneType", 1),
    ]
    assert (max(counts), kilnbox.Progress(6, 3, 6) in progress, list(Sandbox.list(metadata=label))) == (2, True, [])
    kilnbox.Snapshots().delete(snapshot)


@pytest.mark.parametrize("call", ["map_sandboxes({})", "__import__('asyncio').run(amap_sandboxes({}))"])
def test_ctrl_c_ends_a_batch_and_its_sandboxes(label, until, call):
    arguments = (
        f"lambda box, _: box.commands.run('sleep 600'), range(50), concurrency=3, isolation='shared', metadata={label}"
    )
    child = python(call.format(arguments))
    until(lambda: len(list(Sandbox.list(metadata=label, state="running"))) == 3)
    child.send_signal(signal.SIGINT)
    assert child.wait(30) != 0
    assert (list(Sandbox.list(metadata=label)), len(list(Sandbox.list(metadata=label, state="killed")))) == ([], 3)
