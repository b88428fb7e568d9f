"""Runs Inspect's checks of a sandbox on its E2B back end, and prints each one's failure, or null, as JSON."""

import asyncio
import json

from inspect_ai.util._sandbox import self_check
from inspect_sandboxes.e2b._e2b import E2BSandboxEnvironment as Provider


async def main():
    await Provider.task_init("check", None)
    environments = await Provider.sample_init("check", None, {})
    failures = {}
    for name, check in vars(self_check).items():
        if name.startswith("test_"):
            [outcome] = await asyncio.gather(check(environments["default"]), return_exceptions=True)
            failures[name] = outcome and repr(outcome)[:300]
    await Provider.sample_cleanup("check", None, environments, False)
    print(json.dumps(failures))


asyncio.run(main())
