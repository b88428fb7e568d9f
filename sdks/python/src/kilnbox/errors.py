"""Every failed call raises a `KilnboxError`. Its class gives the family of the error, and `code` the exact cause."""

import errno
from collections.abc import Mapping
from typing import Any


class KilnboxError(Exception):
    def __init__(
        self,
        detail: str,
        code: str = "",
        status: int | None = None,
        retryable: bool = False,
        request_id: str | None = None,
        retry_after: float = 0,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code
        self.status = status
        self.retryable = retryable
        self.request_id = request_id
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.detail


class NotConfiguredError(KilnboxError):
    """The URL or the key is missing or malformed."""


class ConnectionFailedError(KilnboxError):
    """No answer came from Kilnbox."""


class InvalidRequestError(KilnboxError):
    """The request is wrong, too large or not supported."""


class AuthenticationError(KilnboxError):
    """The key is wrong, expired or revoked."""


class ForbiddenError(KilnboxError):
    """The key lacks the scope."""


class NotFoundError(KilnboxError):
    """There is no such sandbox, snapshot, image, process or the like."""


class ConflictError(KilnboxError):
    """The thing is in a state that doesn't allow this, or its name is taken."""


class LimitError(KilnboxError):
    """A quota, a rate or a spend limit has been reached."""


class OperationFailedError(KilnboxError):
    """The request was understood and can't be carried out, as when git or a build fails."""


class UnavailableError(KilnboxError):
    """The cluster has no room, or a part of it is down."""


class ServerError(KilnboxError):
    """Kilnbox or the sandbox has failed."""


class FileError(KilnboxError, OSError):
    """The sandbox's kernel refused. The usual causes are also instances of Python's own, such as FileNotFoundError."""

    def __init__(self, detail: str, code: str = "", *fields: Any) -> None:
        super().__init__(detail, code, *fields)
        self.errno = getattr(errno, code, None)

    def __reduce__(self) -> tuple[Any, ...]:
        # OSError's own would leave `errno` behind.
        return type(self), (self.detail, self.code), self.__dict__


class FileMissingError(FileError, FileNotFoundError): ...


class FilePermissionError(FileError, PermissionError): ...


class FileInTheWayError(FileError, FileExistsError): ...


class FileIsDirectoryError(FileError, IsADirectoryError): ...


class FileNotDirectoryError(FileError, NotADirectoryError): ...


_BY_ERRNO: dict[str, type[FileError]] = {
    "ENOENT": FileMissingError,
    "EACCES": FilePermissionError,
    "EPERM": FilePermissionError,
    "EEXIST": FileInTheWayError,
    "EISDIR": FileIsDirectoryError,
    "ENOTDIR": FileNotDirectoryError,
}
_BY_STATUS: dict[int, type[KilnboxError]] = {
    401: AuthenticationError,
    402: LimitError,
    403: ForbiddenError,
    404: NotFoundError,
    409: ConflictError,
    410: NotFoundError,
    422: OperationFailedError,
    429: LimitError,
    503: UnavailableError,
    507: UnavailableError,
}


def from_problem(problem: Mapping[str, Any], retry_after: float = 0) -> KilnboxError:
    code, status = problem["code"], problem["status"]
    fields = (problem["detail"], code, status, problem["retryable"], problem.get("requestId"), retry_after)
    if not code.isupper():
        return _BY_STATUS.get(status, InvalidRequestError if status < 500 else ServerError)(*fields)
    return _BY_ERRNO.get(code, FileError)(*fields)


def connection_failed(what: str) -> ConnectionFailedError:
    return ConnectionFailedError(f"{what}. Check that the cluster is up at that URL.", "connection_failed", None, True)
