"""What a held file's message says: the evidence, the commands that answer it, and the keys that settle it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dropload.codes import HOLD_REASONS, Reason
from dropload.commit.fates import Doubt, Step
from dropload.loads import Outcome
from dropload.wording import count, plain_listing

_SPELT_OUT = 5  # So many doubts of one reason get a sentence.


@dataclass(frozen=True)
class HeldMessage:
    """The message in its parts, which the outcome keeps in `details` so that a page can lay them out."""

    evidence: Sequence[str]
    steps: Sequence[Step]
    cures: Sequence[str]

    @classmethod
    def of(cls, doubts: Sequence[Doubt], load_id: str) -> Self:
        evidence = [sentence for reason in HOLD_REASONS for sentence in _evidence(doubts, reason)]
        return cls(
            evidence,
            [*(doubt.step for doubt in doubts if doubt.step), *_steps(doubts, load_id)],
            list(dict.fromkeys(cure for doubt in doubts for cure in doubt.cures)),
        )

    @classmethod
    def in_outcome(cls, held: Outcome) -> Self:
        """Return a held file's message, or only its answers if someone has blanked its `details`."""
        stored = held.detail("held")
        return cls(**stored) if stored else cls.of((), held.load_id)

    def __str__(self) -> str:
        commands = (f"{purpose}: {shlex.join(['dropload', *arguments])}" for purpose, arguments in self.steps)
        return "\n".join([*self.evidence, *commands, *self.cures])


def _evidence(doubts: Sequence[Doubt], reason: Reason) -> list[str]:
    sentences = [doubt.evidence for doubt in doubts if doubt.reason == reason]
    if reason != Reason.CHECK and (more := len(sentences) - _SPELT_OUT) > 0:
        return [*sentences[:_SPELT_OUT], f"The same goes for {count(more, 'more load')}."]
    return sentences


def _steps(doubts: Sequence[Doubt], load_id: str) -> list[Step]:
    """Return the answers, the likeliest first."""
    dismissal: Step = "To leave it out", ["undo", load_id]
    corrected = {doubt.corrected.load_id: doubt.corrected for doubt in doubts if doubt.corrected}
    if not corrected:
        return [dismissal, ("To load it all the same", ["approve", load_id])]
    names = plain_listing([shown_name(load) for load in corrected.values()], 3)
    replacing = [word for other in corrected for word in ("--replacing", other)]
    steps: list[Step] = [
        (f"If it takes the place of {names}", ["approve", load_id, *replacing]),
        ("To add all of its rows", ["approve", load_id]),
        dismissal,
    ]
    return steps[::-1] if any(doubt.is_outdated for doubt in doubts) else steps


def shown_name(load: Outcome) -> str:
    """Return a file's name for a message of several lines, to which the name must add none."""
    return load.source_file if load.source_file.isprintable() else repr(load.source_file)


def named(load: Outcome) -> str:
    return f"{shown_name(load)} (load {load.load_id})"
