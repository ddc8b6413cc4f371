"""Sets up the contest in which the rows of keyed loads compete with each other and with the stored rows."""

from collections.abc import Collection, Sequence

from dropload.commit.findings import Findings, staged_addresses
from dropload.commit.questions import Contest
from dropload.ledger.ledger import Ledger


def contest_between(
    contenders: Sequence[Findings], ledger: Ledger, leaving: Collection[str] = (), is_replay: bool = False
) -> Contest:
    """Order the contenders among the standing loads that are newer than the oldest of them."""
    ranks = {one.load.id: ledger.rank(one.load.delivery) for one in contenders}
    oldest = min(ranks.values())
    stored = {load.load_id: ledger.rank(load) for load in ledger.standing.values()}
    ranks |= {load_id: rank for load_id, rank in stored.items() if rank >= oldest}
    return Contest(
        contenders=tuple(one.load.id for one in contenders),
        addresses=staged_addresses(contenders, ledger.feed.name),
        order=tuple(sorted(ranks, key=ranks.__getitem__)),
        leaving=tuple(sorted(leaving)),
        is_replay=is_replay,
    )
