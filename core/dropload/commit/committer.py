"""Commits a feed's loads together, and sees each one through conflicts and lasting errors."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random_exponential

from dropload import limits
from dropload.codes import STOPPED, Reason
from dropload.commit.findings import Findings
from dropload.commit.questions import Files
from dropload.commit.transaction import Transactions
from dropload.errors import CommitConflict, TransientError, WarehouseError
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.ledger.events import Announcer
from dropload.ledger.rank import rank
from dropload.loads import Outcome
from dropload.logs import log
from dropload.seams import Warehouse

PATIENCE_SECONDS = 3_600


def commit(
    warehouse: Warehouse,
    feed: Feed | None,
    findings: Sequence[Findings],
    announcer: Announcer,
    *,
    catalog: Catalog | None = None,
    files: Files | None = None,
    patience: float = PATIENCE_SECONDS,
) -> Iterator[tuple[Findings, Outcome]]:
    """Record each load's outcome together with its rows, unless the load has an outcome already.

    Yield each load's findings with the outcome that counts for it, whether new or earlier. The loads are all
    of one feed, which is None if it no longer exists. `catalog` has today's feeds.
    """
    if not findings:
        return
    waiting = list(findings)
    if feed:
        waiting.sort(key=lambda one: (rank(one.load.delivery, feed), one.load.after))
    # On a conflict, and whenever a transaction's outcome is unknown, it all starts over from the history.
    retrying = Retrying(
        retry=retry_if_exception_type(CommitConflict),
        wait=wait_random_exponential(0.25, max=30),
        stop=stop_after_delay(patience),
        reraise=True,
    )
    at_once = limits.BATCH_LOADS
    with warehouse.session(write=True) as session, ExitStack() as cleanup:
        transactions = Transactions(session, cleanup, feed, catalog, files)
        while batch := waiting[:at_once]:
            try:
                outcomes = retrying(transactions.attempt, batch)
                # Where transactions end early, looking at all that waits each time would take quadratic time.
                at_once = min(2 * len(outcomes), limits.BATCH_LOADS)
            except WarehouseError as error:
                if len(batch) > 1:  # Halve the batch until the file at fault is alone in it.
                    at_once = len(batch) // 2
                    continue
                outcomes = _give_up(retrying, transactions, batch[0], _told(error, feed))
            for outcome in dict.fromkeys([*outcomes, *transactions.recorded]):
                if not findings[0].load.rebuild:  # A log line may raise an alert, and these don't count yet.
                    _log(outcome)
            yield from zip(batch, outcomes, strict=False)
            waiting = waiting[len(outcomes) :]
        announcer.catch_up(session, findings[0].load.feed)


def _told(error: WarehouseError, feed: Feed | None) -> str:
    return f"The warehouse turned the rows down{feed.quoting(error)}" if feed else str(error)


def _give_up(retrying: Retrying, transactions: Transactions, one: Findings, message: str) -> list[Outcome]:
    try:
        return retrying(transactions.attempt, [one.failed(Reason.WAREHOUSE, message)])
    except WarehouseError as other:  # That statement holds no row, so its error may be logged.
        raise TransientError(f"Not even a failure can be recorded. {other}") from other


def _log(outcome: Outcome) -> None:
    log(
        f"load_{outcome.status}",
        logging.ERROR if outcome.status in STOPPED else logging.INFO,
        **outcome.model_dump(include={"load_id", "feed", "source_file", "reason", "job"}),
        **outcome.model_dump(include={"rows_read", "rows_loaded", "rows_rejected", "rows_skipped"}),
    )
