import pytest
from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_tests.integration_tests import SandboxIntegrationTests

from kilnbox import Sandbox
from kilnbox.adapters.deepagents import KilnboxBackend


class TestKilnbox(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self):
        with Sandbox.create(isolation="shared") as box:
            yield KilnboxBackend(box, user="user")


class MockModel(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def test_an_agent_works_in_a_fork():
    call = {"name": "execute", "args": {"command": "echo child >>note; cat note"}, "id": "1"}
    model = MockModel(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done")]))
    with Sandbox.create(isolation="shared") as box:
        box.files.write("note", "parent\n")
        [backend] = KilnboxBackend(box).fork()
        with backend.box:
            messages = create_deep_agent(model=model, backend=backend).invoke({"messages": "Go"})["messages"]
        assert "parent\nchild" in messages[-2].content and box.files.read("note") == "parent\n"
