"""Files and folders on the caller's own machine."""

import os
import pathlib
import tarfile
import tempfile
import uuid
from collections.abc import Generator
from contextlib import contextmanager
from typing import IO

from kilnbox.types import Path


@contextmanager
def writing(destination: Path | IO[bytes]) -> Generator[IO[bytes], None, None]:
    """A path gets its new content only once all of that has been written."""
    if not isinstance(destination, str | os.PathLike):
        yield destination
        return
    path = pathlib.Path(destination)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".kilnbox-{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def pack(folder: Path) -> IO[bytes]:
    """A tar archive of what is in the folder, in a temporary file."""
    file = tempfile.TemporaryFile()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for entry in sorted(pathlib.Path(folder).iterdir()):
            archive.add(entry, entry.name)
    file.seek(0)
    return file


def unpack(file: IO[bytes], folder: Path) -> None:
    """A sandbox wrote the archive, so an entry that would lead out of the folder raises `tarfile.FilterError`."""
    file.seek(0)
    os.makedirs(folder, exist_ok=True)
    with tarfile.open(fileobj=file) as archive:
        archive.extractall(folder, filter="data")
