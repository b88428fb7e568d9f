"""Prints the public methods of those classes of E2B's Python packages that call a server."""

import e2b
import e2b_code_interpreter
from e2b.sandbox_sync.commands.command import Commands
from e2b.sandbox_sync.commands.pty import Pty
from e2b.sandbox_sync.filesystem.filesystem import Filesystem

handles = (e2b.CommandHandle, e2b.WatchHandle, e2b.SandboxPaginator)
for kind in (e2b_code_interpreter.Sandbox, Commands, Pty, Filesystem, e2b.Git, e2b.Volume, e2b.Secret, e2b.Template, *handles):
    # A template's `from_` methods only fill in its JSON.
    print(*(name for name in dir(kind) if not name.startswith(("_", "from_")) and callable(getattr(kind, name))))
