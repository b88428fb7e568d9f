# Generated from _async/files.py by `npm run generate`. Don't edit it.
import tempfile
from collections.abc import Generator
from contextlib import closing, contextmanager
from typing import IO, Any, TypeVar

from kilnbox import models
from kilnbox._local_files import pack, unpack, writing
from kilnbox._streams import ServerEvent
from kilnbox._sync import io
from kilnbox._sync.http import Call, Http
from kilnbox._wire import Model
from kilnbox.errors import FileError, connection_failed
from kilnbox.results import FileEvent, Found
from kilnbox.types import Path

M = TypeVar("M", bound=Model)


def _octal(mode: int | str | None) -> str | None:
    return f"{mode:03o}" if isinstance(mode, int) else mode


def _found(model: type[M], answer: Any) -> Found[M]:
    found = Found(model.model_validate(item) for item in answer["items"])
    found.truncated = answer["truncated"]
    return found


def save(call: Call, destination: Path | IO[bytes]) -> None:
    with writing(destination) as file:
        with closing(call.chunks()) as chunks:
            for chunk in chunks:
                file.write(chunk)


class Files:
    """A relative path starts where commands do. `user` is whose permissions apply, and who owns what is made."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def read(self, path: Path, *, user: str | None = None) -> str:
        return (self.read_bytes(path, user=user)).decode(errors="replace")

    def read_bytes(self, path: Path, *, start: int = 0, end: int | None = None, user: str | None = None) -> bytes:
        """From `start`, up to but not including `end`. A negative `start`, alone, counts from the file's end."""
        call = self._http("readFile", path=path, user=user)
        if start or end is not None:
            last = "" if end is None else end - 1
            call.headers["range"] = f"bytes={start}" if start < 0 and end is None else f"bytes={start}-{last}"
        return (call.send()).content

    def read_stream(self, path: Path, *, user: str | None = None) -> Generator[bytes, None]:
        """For a file of any size. It raises if the file can't be read to its end."""
        return self._http("readFile", path=path, user=user).chunks()

    def write(self, path: Path, content: io.Content, *, mode: int | str | None = None, user: str | None = None) -> None:
        """Writes the file once all of the content has arrived, and makes its folders.

        The content is text, bytes, a `pathlib.Path` to a local file, an open file, or an iterator of bytes.

        >>> box.files.write("run.sh", "echo hi", mode=0o755)
        """
        self._http("writeFile", path=path, mode=_octal(mode), user=user).with_content(content).send()

    def download(self, path: Path, destination: Path | IO[bytes], *, user: str | None = None) -> None:
        save(self._http("readFile", path=path, user=user), destination)

    def upload_dir(self, folder: Path, path: Path, *, user: str | None = None) -> None:
        """Copies what is in a local folder to `path`."""
        with io.in_thread(pack, folder) as archive:
            self.write_archive(path, archive, user=user)

    def download_dir(self, path: Path, folder: Path, *, user: str | None = None) -> None:
        """Copies what is in `path` to a local folder. It refuses a link that leads out of that folder."""
        with tempfile.TemporaryFile() as archive:
            save(self._http("readArchive", path=path, user=user), archive)
            io.in_thread(unpack, archive, folder)

    def read_archive(self, path: Path, *, user: str | None = None) -> Generator[bytes, None]:
        """A tar archive of the folder."""
        return self._http("readArchive", path=path, user=user).chunks()

    def write_archive(self, path: Path, archive: io.Content, *, user: str | None = None) -> None:
        """Unpacks a tar archive, which may be compressed with gzip."""
        self._http("writeArchive", path=path, user=user).with_content(archive).send()

    def stat(self, path: Path, *, user: str | None = None) -> models.FileEntry:
        return self._http("statFile", path=path, user=user).to(models.FileEntry)

    def exists(self, path: Path, *, user: str | None = None) -> bool:
        try:
            self.stat(path, user=user)
        except FileError as error:
            if error.code not in ("ENOENT", "ENOTDIR"):
                raise
            return False
        return True

    def list(self, path: Path, *, depth: int = 1, user: str | None = None) -> Generator[models.FileEntry, None]:
        return self._http("listFiles", path=path, depth=depth, user=user, limit=1000).pages(models.FileEntry)

    def search(
        self,
        pattern: str,
        *,
        path: Path | None = None,
        glob: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        limit: int | None = None,
        user: str | None = None,
    ) -> Found[models.FileMatch]:
        """The lines that match a regular expression, in RE2's syntax."""
        where = {"path": path, "glob": glob, "limit": limit, "user": user}
        call = self._http("searchFiles", pattern=pattern, ignore_case=ignore_case, literal=literal, **where)
        return _found(models.FileMatch, call.json())

    def glob(
        self, glob: str, *, path: Path | None = None, limit: int | None = None, user: str | None = None
    ) -> Found[models.FileEntry]:
        """A glob with no slash matches a name at any depth."""
        call = self._http("globFiles", glob=glob, path=path, limit=limit, user=user)
        return _found(models.FileEntry, call.json())

    def replace(self, path: Path, old: str, new: str, *, all: bool = False, user: str | None = None) -> int:
        """The old text must be in the file exactly once, unless `all` is set. Gives how often it was replaced."""
        call = self._http("replaceInFile", path=path, old_text=old, new_text=new, replace_all=all, user=user)
        return int((call.json())["count"])

    def mkdir(self, path: Path, *, mode: int | str | None = None, user: str | None = None) -> None:
        self._http("mkdir", path=path, mode=_octal(mode), user=user).send()

    def chmod(self, path: Path, mode: int | str, *, user: str | None = None) -> None:
        self._http("chmod", path=path, mode=_octal(mode), user=user).send()

    def move(self, path: Path, to: Path, *, user: str | None = None) -> None:
        self._http("move", path=path, to=to, user=user).send()

    def symlink(self, path: Path, to: Path, *, user: str | None = None) -> None:
        """Makes `path` a link that leads to `to`."""
        self._http("symlink", path=path, to=to, user=user).send()

    def remove(self, path: Path, *, recursive: bool = False, user: str | None = None) -> None:
        self._http("removeFile", path=path, recursive=recursive, user=user).send()

    @contextmanager
    def watch(
        self, path: Path, *, recursive: bool = False, user: str | None = None
    ) -> Generator[Generator[FileEvent, None], None]:
        """The block begins once the folder is being watched. If the connection is cut, the loop raises.

        >>> with box.files.watch("src") as changes:
        ...     for change in changes: ...
        """
        with closing(self._http("watchFiles", path=path, recursive=recursive, user=user).events()) as events:
            next(events, None)
            yield _changes_in(events)


def _changes_in(events: Generator[ServerEvent, None]) -> Generator[FileEvent, None]:
    for name, _, data in events:
        if name == "end":
            return
        yield FileEvent(name, data.get("path", ""))
    raise connection_failed("The watch was cut")
