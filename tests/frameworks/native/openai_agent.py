"""Runs an agent, and then resumes a session twice: on its paused sandbox, and on a new one from the SDK's snapshot."""

import asyncio
import io
from pathlib import Path

from agents import RunConfig, Runner
from agents.sandbox import LocalSnapshotSpec, Manifest, SandboxAgent, SandboxRunConfig
from agents.sandbox.entries import File

from kilnbox import AsyncSandbox
from kilnbox.adapters.openai_agents import KilnboxSandboxClient, KilnboxSandboxClientOptions


async def main():
    client, manifest = KilnboxSandboxClient(), Manifest(entries={"notes/answer.txt": File(content=b"42")})
    agent = SandboxAgent(name="Reader", instructions="Read the notes.", default_manifest=manifest)
    sandbox = SandboxRunConfig(client=client, options=KilnboxSandboxClientOptions(isolation="shared"))
    print((await Runner.run(agent, "What is the answer?", run_config=RunConfig(sandbox=sandbox))).final_output)

    options = KilnboxSandboxClientOptions(isolation="shared", pause_on_exit=True, allow=("a.test",))
    session = await client.create(snapshot=LocalSnapshotSpec(base_path=Path.cwd()), manifest=manifest, options=options)
    async with session:
        await session.write(Path("made"), io.BytesIO(b"kept"))
        await session.exec("echo same >/tmp/outside; curl -sf http://other.test/ || echo closed >refused")
    for _ in range(2):
        session = await client.resume(client.deserialize_session_state(client.serialize_session_state(session.state)))
        async with session:
            found = await session.exec("echo $(cat refused; cat /tmp/outside || echo new) $(whoami)", user="user")
            print((await session.read(Path("made"))).read().decode(), found.stdout.decode().strip())
        await (await AsyncSandbox.connect(session.state.sandbox_id)).kill()


asyncio.run(main())
