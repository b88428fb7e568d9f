# Generated from _async/git.py by `npm run generate`. Don't edit it.
from collections.abc import Sequence

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._sync.http import Http
from kilnbox.types import GitAuthor, GitOptions, GitRemote, Path


class Git:
    """The real git, in the sandbox. `path` is the working tree. A failure has the code `git_failed`."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def clone(
        self, url: str, path: Path, *, depth: int | None = None, **options: Unpack[GitRemote]
    ) -> models.GitOutput:
        return self._http("gitClone", url=url, path=path, depth=depth, **options).to(models.GitOutput)

    def status(self, path: Path, **options: Unpack[GitOptions]) -> models.GitStatus:
        return self._http("gitStatus", path=path, **options).to(models.GitStatus)

    def add(self, path: Path, files: Sequence[Path] | None = None, **options: Unpack[GitOptions]) -> models.GitOutput:
        """Every change, unless given `files`."""
        return self._http("gitAdd", path=path, files=files, **options).to(models.GitOutput)

    def commit(
        self,
        path: Path,
        message: str,
        *,
        author: GitAuthor | None = None,
        allow_empty: bool | None = None,
        **options: Unpack[GitOptions],
    ) -> str:
        """Gives the commit's hash."""
        call = self._http("gitCommit", path=path, message=message, author=author, allow_empty=allow_empty, **options)
        return str((call.json())["commit"])

    def branch(
        self,
        path: Path,
        *,
        create: str | None = None,
        start: str | None = None,
        delete: str | None = None,
        force: bool | None = None,
        **options: Unpack[GitOptions],
    ) -> list[models.GitBranch]:
        """Lists the branches, after it has created one at `start` or deleted one."""
        call = self._http("gitBranch", path=path, create=create, delete=delete, force=force, **options)
        answer = call.with_fields({"from": start} if start else {}).json()
        return [models.GitBranch.model_validate(each) for each in answer["branches"]]

    def checkout(
        self, path: Path, ref: str, *, create: bool | None = None, **options: Unpack[GitOptions]
    ) -> models.GitOutput:
        return self._http("gitCheckout", path=path, ref=ref, create=create, **options).to(models.GitOutput)

    def log(
        self,
        path: Path,
        *,
        ref: str | None = None,
        files: Sequence[Path] | None = None,
        limit: int | None = None,
        **options: Unpack[GitOptions],
    ) -> list[models.GitCommit]:
        answer = self._http("gitLog", path=path, ref=ref, files=files, limit=limit, **options).json()
        return [models.GitCommit.model_validate(each) for each in answer["commits"]]

    def diff(
        self,
        path: Path,
        *,
        ref: str | None = None,
        staged: bool | None = None,
        untracked: bool | None = None,
        files: Sequence[Path] | None = None,
        **options: Unpack[GitOptions],
    ) -> models.GitOutput:
        call = self._http("gitDiff", path=path, ref=ref, staged=staged, untracked=untracked, files=files, **options)
        return call.to(models.GitOutput)

    def pull(
        self,
        path: Path,
        *,
        remote: str | None = None,
        rebase: bool | None = None,
        author: GitAuthor | None = None,
        **options: Unpack[GitRemote],
    ) -> models.GitOutput:
        """Fast-forward only, unless given `rebase`."""
        call = self._http("gitPull", path=path, remote=remote, rebase=rebase, author=author, **options)
        return call.to(models.GitOutput)

    def push(
        self, path: Path, *, remote: str | None = None, force: bool | None = None, **options: Unpack[GitRemote]
    ) -> models.GitOutput:
        return self._http("gitPush", path=path, remote=remote, force=force, **options).to(models.GitOutput)
