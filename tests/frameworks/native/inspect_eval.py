"""Inspect finds the sandbox type by its name. This runs its self_check, and then an eval with a mock model."""

import asyncio
import json

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import SandboxEnvironmentSpec
from inspect_ai.util._sandbox import self_check
from inspect_ai.util._sandbox.registry import registry_find_sandboxenv

Provider = registry_find_sandboxenv("kilnbox")

from kilnbox.adapters.inspect import KilnboxConfig  # noqa: E402


async def check():
    config = KilnboxConfig(isolation="shared", user="user")
    environments = await Provider.sample_init("check", config, {})
    failures = {}
    for name, each in vars(self_check).items():
        if name.startswith("test_"):
            [outcome] = await asyncio.gather(each(environments["default"]), return_exceptions=True)
            failures[name] = outcome and repr(outcome)[:300]
    await Provider.sample_cleanup("check", config, environments, False)
    return failures


command = "cat prepared given; echo again >>prepared; curl -sf http://a.test/ || echo closed"
turns = [ModelOutput.for_tool_call("mock", "bash", {"command": command}), ModelOutput.from_content("mock", "Done")]
# Without this, the mock model counts tokens with tables that it would download.
for turn in turns:
    turn.usage = ModelUsage()
task = Task(
    dataset=[Sample(input="Look around", files={"given": f"sample {n}\n"}) for n in (1, 2)],
    solver=[use_tools(bash()), generate()],
    sandbox=SandboxEnvironmentSpec("kilnbox", KilnboxConfig(isolation="shared", setup="echo once >prepared")),
)
[log] = eval(task, model=get_model("mockllm/model", custom_outputs=turns * 2), max_samples=1, display="none")
printed = [message.text for sample in log.samples or [] for message in sample.messages if message.role == "tool"]
print(json.dumps({"checks": asyncio.run(check()), "error": log.error and log.error.message, "printed": printed}))
