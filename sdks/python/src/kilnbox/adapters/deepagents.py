"""A back end for LangChain's deepagents: `create_deep_agent(backend=KilnboxBackend(Sandbox.create()))`."""

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from kilnbox import FileError, Sandbox
from kilnbox.types import Duration

REASONS = {
    "ENOENT": "file_not_found",
    "EACCES": "permission_denied",
    "EPERM": "permission_denied",
    "EISDIR": "is_directory",
    "ENOTDIR": "invalid_path",
    "ENAMETOOLONG": "invalid_path",
}


class KilnboxBackend(BaseSandbox):
    """The caller owns the sandbox, and gives it its image, egress rules and secrets."""

    def __init__(self, box: Sandbox, *, user: str | None = None, timeout: Duration = 600) -> None:
        self.box = box
        self._user = user
        self._timeout = timeout

    @property
    def id(self) -> str:
        return self.box.id

    def fork(self, count: int = 1) -> list["KilnboxBackend"]:
        """Back ends on copies of the sandbox as it is now, for agents that try different things."""
        return [KilnboxBackend(child, user=self._user, timeout=self._timeout) for child in self.box.fork(count)]

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        # To deepagents, 0 is no timeout.
        limit = self._timeout if timeout is None else timeout or 86_400
        result = self.box.commands.run(f"exec 2>&1\n{command}", user=self._user, timeout=limit)
        notice = "\nThe command timed out." if result.timed_out else ""
        return ExecuteResponse(result.stdout + notice, result.exit_code, result.omitted_bytes > 0)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        if not path.startswith("/"):
            return FileUploadResponse(path, "invalid_path")
        try:
            self.box.files.write(path, content, user=self._user)
        except FileError as error:
            return FileUploadResponse(path, REASONS.get(error.code, error.detail))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not path.startswith("/"):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, self.box.files.read_bytes(path, user=self._user))
        except FileError as error:
            return FileDownloadResponse(path, error=REASONS.get(error.code, error.detail))
