"""Run code written by AI agents in sandboxes. Each class has a twin for asyncio, whose name starts with Async."""

from kilnbox._async.account import AsyncAccount
from kilnbox._async.admin import AsyncAdmin
from kilnbox._async.batch import map_sandboxes as amap_sandboxes
from kilnbox._async.computer_use import AsyncAnthropicComputer, AsyncOpenAIComputer
from kilnbox._async.images import AsyncImages
from kilnbox._async.process import AsyncProcess
from kilnbox._async.resources import AsyncSecrets, AsyncSnapshots, AsyncSshKeys, AsyncVolumes
from kilnbox._async.sandbox import AsyncSandbox
from kilnbox._async.workspace import AsyncWorkspace
from kilnbox._sync.account import Account
from kilnbox._sync.admin import Admin
from kilnbox._sync.batch import map_sandboxes
from kilnbox._sync.computer_use import AnthropicComputer, OpenAIComputer
from kilnbox._sync.images import Images
from kilnbox._sync.process import Process
from kilnbox._sync.resources import Secrets, Snapshots, SshKeys, Volumes
from kilnbox._sync.sandbox import Sandbox
from kilnbox._sync.workspace import Workspace
from kilnbox.errors import (
    AuthenticationError,
    ConflictError,
    ConnectionFailedError,
    FileError,
    ForbiddenError,
    InvalidRequestError,
    KilnboxError,
    LimitError,
    NotConfiguredError,
    NotFoundError,
    OperationFailedError,
    ServerError,
    UnavailableError,
)
from kilnbox.results import CodeResult, CommandResult, Gap, Outcome, Output, Progress

__all__ = [
    "Account",
    "Admin",
    "AnthropicComputer",
    "AsyncAccount",
    "AsyncAdmin",
    "AsyncAnthropicComputer",
    "AsyncImages",
    "AsyncOpenAIComputer",
    "AsyncProcess",
    "AsyncSandbox",
    "AsyncSecrets",
    "AsyncSnapshots",
    "AsyncSshKeys",
    "AsyncVolumes",
    "AsyncWorkspace",
    "AuthenticationError",
    "CodeResult",
    "CommandResult",
    "ConflictError",
    "ConnectionFailedError",
    "FileError",
    "ForbiddenError",
    "Gap",
    "Images",
    "InvalidRequestError",
    "KilnboxError",
    "LimitError",
    "NotConfiguredError",
    "NotFoundError",
    "OpenAIComputer",
    "OperationFailedError",
    "Outcome",
    "Output",
    "Process",
    "Progress",
    "Sandbox",
    "Secrets",
    "ServerError",
    "Snapshots",
    "SshKeys",
    "UnavailableError",
    "Volumes",
    "Workspace",
    "amap_sandboxes",
    "map_sandboxes",
]
