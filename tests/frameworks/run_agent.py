"""The OpenAI Agents SDK's own way to run an agent in an E2B sandbox, with its defaults."""

import asyncio

from agents import RunConfig, Runner
from agents.extensions.sandbox import E2BSandboxClient, E2BSandboxClientOptions
from agents.sandbox import Manifest, SandboxAgent, SandboxRunConfig
from agents.sandbox.entries import File

manifest = Manifest(entries={"notes/answer.txt": File(content=b"42")})
agent = SandboxAgent(name="Reader", instructions="Read the notes.", default_manifest=manifest)
sandbox = SandboxRunConfig(client=E2BSandboxClient(), options=E2BSandboxClientOptions(sandbox_type="e2b"))
print(asyncio.run(Runner.run(agent, "What is the answer?", run_config=RunConfig(sandbox=sandbox))).final_output)
