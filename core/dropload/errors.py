"""Every error is permanent or transient. Adapters translate their clients' exceptions into these."""


class PermanentError(Exception):
    """Trying again unchanged won't help."""


class TransientError(Exception):
    """The same call may work later."""


class UsageError(PermanentError):
    """A command or a setting is wrong."""


class FeedError(UsageError):
    """A feed is wrong, or doesn't fit its table."""


class LoadError(PermanentError):
    """Ends one load, with a record in `_loads`. The message may quote the file, so it is never logged."""

    status = "failed"

    def __init__(self, reason: str, message: str, line: int = 0) -> None:
        super().__init__(reason, message, line)
        self.reason, self.message, self.line = reason, message, line

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


class Refusal(LoadError):
    """The file is at fault."""

    status = "refused"


class WarehouseError(PermanentError):
    """The warehouse will never run this statement. The text may quote a row, so it is never logged."""


class Busy(TransientError):
    """No job can start now: the cap or a quota is reached."""


class CommitConflict(TransientError):
    """Another commit of the feed came first, or this one's outcome is unknown."""


def gone(name: str) -> LoadError:
    return LoadError("gone", f"This version of {name} was overwritten or deleted before it was read.")
