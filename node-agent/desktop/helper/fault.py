class Fault(Exception):
    """A failure that the gateway passes on to its caller. `code` is one of the API's error codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
