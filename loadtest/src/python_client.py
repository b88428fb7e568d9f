"""The Python half of the benchmark. For each line that it reads, it measures once and prints the milliseconds."""

import asyncio
import sys
import time

from kilnbox import AsyncSandbox, Sandbox, amap_sandboxes


def create_and_run() -> float:
    started = time.perf_counter()
    with Sandbox.create(isolation="shared") as box:
        result = box.commands.run(["/bin/true"])
        seconds = time.perf_counter() - started
    if (box.info.start, result.exit_code) != ("pool", 0):
        raise RuntimeError(f"The sandbox started by {box.info.start}, and its command exited with {result.exit_code}")
    return seconds


async def rollout(box: AsyncSandbox, number: int) -> str:
    return (await box.commands.run(["echo", str(number)])).stdout


def rollouts(count: int, at_once: int) -> float:
    started = time.perf_counter()
    outcomes = asyncio.run(amap_sandboxes(rollout, range(count), concurrency=at_once, isolation="shared"))
    seconds = time.perf_counter() - started
    if lost := [each for each in outcomes if each.value != f"{each.input}\n"]:
        raise RuntimeError(f"{len(lost)} rollouts were lost, such as {lost[0]}")
    return seconds


for line in sys.stdin:
    numbers = [int(word) for word in line.split()]
    print(1000 * (rollouts(*numbers) if numbers else create_and_run()), flush=True)
