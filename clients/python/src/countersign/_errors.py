from .types import Issue


class CountersignError(Exception):
    """A request failed. A call that was refused or held is no error: read its outcome's `status`."""

    key: str | None = None
    """The idempotency key of the call that was being made. Make it again with this key to learn what became of it."""


class ApiError(CountersignError):
    """The server, or a proxy before it, answered with an error."""

    def __init__(self, status: int, code: str, message: str, issues: list[Issue] | None = None) -> None:
        super().__init__(status, code, message, issues)
        self.status = status
        self.code = code
        self.message = message
        self.issues = issues or []

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class NoReply(CountersignError):
    """No whole reply came, so the request may or may not have been carried out."""
