from importlib.metadata import version

import pytest
from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_tests.integration_tests import SandboxIntegrationTests

from kilnbox import Sandbox
from kilnbox.adapters.deepagents import KilnboxBackend

# The suite has the rules of deepagents 0.6. Since 0.7, deepagents' own code overwrites files, and globs give absolute paths of files.
OUTDATED = ["write_existing_file_fails", "glob", "glob_basic_pattern", "glob_hidden_files_explicitly"]
OUTDATED += ["glob_with_directories", "glob_with_character_class", "glob_with_question_mark"]


class TestKilnbox(SandboxIntegrationTests):
    @pytest.fixture(autouse=True)
    def outdated(self, request):
        if request.node.name.removeprefix("test_") in OUTDATED and not version("deepagents").startswith("0.6."):
            request.applymarker(pytest.mark.xfail(strict=True))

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
