"""What a commit is to do: the outcomes to record, and the changes to the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from dropload.commit.findings import Findings, staged_addresses
from dropload.commit.questions import Contest, Question
from dropload.ledger.entries import Displacement, Entry
from dropload.loads import Outcome


@dataclass(frozen=True)
class History:
    """All that a commit is decided from, as it was at one moment."""

    entries: Sequence[Entry]  # The feed's entries, in order. Its last entry is always among them.
    read_at: datetime
    former_feeds: Sequence[str] = ()  # Other feeds that have loaded names which this one matches.
    # The former feeds' loads that stand under the names of the files being committed.
    elsewhere: Sequence[Outcome] = ()
    answers: Mapping[Question[Any], Any] = field(default_factory=dict)

    @property
    def outcomes(self) -> list[Outcome]:
        return [entry.outcome for entry in self.entries]

    @property
    def last_seq(self) -> int:
        return self.entries[-1].outcome.seq if self.entries else 0


@dataclass
class Changes:
    """What goes out of the feed's tables, and what comes in."""

    clears_table: bool = False
    # By load id: its rows' `_source_file`, if known.
    removed: dict[str, str | None] = field(default_factory=dict)
    added: dict[str, Findings] = field(default_factory=dict)  # By load id.
    contest: Contest | None = None  # If the added rows go in key by key.

    def with_rows_of(self, findings: Findings) -> "Changes":
        """Return these changes, with other staged rows for one of the added loads."""
        added = self.added | {findings.load.id: findings}
        addresses = staged_addresses(added.values(), findings.load.feed)
        return replace(self, added=added, contest=self.contest and replace(self.contest, addresses=addresses))

    @property
    def removed_names(self) -> list[str] | None:
        """The `_source_file` of every removed row, if all are known."""
        names = set(self.removed.values())
        return None if None in names else sorted(filter(None, names))


@dataclass(frozen=True)
class Decision:
    # An outcome for each of the first findings. The remaining findings need another transaction.
    results: list[Outcome]
    recorded: list[Outcome]  # The new outcomes.
    displaced: list[Displacement]
    rejects: list[Findings]  # The loads whose rejects are kept.
    sampled: list[Findings]  # The loads whose samples are kept.
    changes: Changes
    questions: list[Question[Any]]  # While any question is open, the other fields mean nothing.
