"""What can become of a good file."""

from collections.abc import Sequence
from dataclasses import dataclass

from dropload.codes import Reason, Status
from dropload.loads import Outcome

Step = tuple[str, Sequence[str]]  # A suggested command: what it is for, and dropload's arguments.


@dataclass(frozen=True)
class Doubt:
    """Something that speaks against loading a file, and that only a person can overrule."""

    reason: Reason
    evidence: str  # A sentence that lets someone decide without opening a file.
    cures: tuple[str, ...]  # Sentences with the keys that settle it for good.
    about: str = ""  # An id that tells it from the file's other doubts with this reason.
    corrected: Outcome | None = None  # A standing load that the file may be meant to replace.
    is_outdated: bool = False  # By their names, that load is the later version.
    awaits: tuple[str, int] | None = None  # Another feed and a `seq`. A later load there may settle it.
    step: Step | None = None  # A command that settles it.

    @property
    def key(self) -> str:
        """The word by which the ledger records that it held a file, or was overruled."""
        return doubt_key(self.reason, self.about)


def doubt_key(reason: Reason, about: str) -> str:
    return f"{reason}:{about}" if about else reason.value


def subjects_of(held: Outcome) -> set[str]:
    """Return what the doubts that held a file are about. Those about other files give their delivery ids."""
    return {key.partition(":")[2] for key in (held.doubts or "").split()}


@dataclass(frozen=True)
class Admitted:
    """The file's rows go in, and those of the loads that it replaces go out, unless a doubt holds it."""

    replaces: tuple[Outcome, ...] = ()
    clears_table: bool = False  # They are all that the table has.
    doubts: tuple[Doubt, ...] = ()
    contained: tuple[Outcome, ...] = ()  # Those of the replaced loads whose rows it has too.
    ends_holds: tuple[Outcome, ...] = ()  # Held files that are superseded once it is in.


@dataclass(frozen=True)
class Held:
    """The tables stay as they are until a person answers."""

    doubts: tuple[Doubt, ...]


@dataclass(frozen=True)
class TurnedAway:
    """The tables stay as they are."""

    status: Status
    message: str
    reason: Reason | None = None
    twin: Outcome | None = None  # For a duplicate: the load that it repeats.


Fate = Admitted | Held | TurnedAway
