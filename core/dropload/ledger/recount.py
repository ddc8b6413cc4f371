"""Brings `_displaced` into line with a feed's table, by counting the table's rows.

Outcomes of format versions 1 and 2 didn't record how many rows they took out, and neither does one that
took rows from very many loads. Their `rows_displaced` is NULL. A recount writes what they would have
written, so that nothing else needs to know about them. It also follows rows that were deleted by hand.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from dropload.codes import Status
from dropload.errors import CommitConflict
from dropload.ledger.entries import EVERYTHING, Displacement, Entry, changes_rows, entries_of
from dropload.ledger.recording import DISPLACEMENTS_AT_ONCE, STILL_CURRENT, Recording
from dropload.ledger.scope import EVER
from dropload.loads import Outcome
from dropload.seams import Session

# A recount ends with a row that names no load, and has the `seq` up to which it counted.
_DUE = """SELECT uncounted.feed FROM (
    SELECT feed, MAX(seq) AS seq FROM `_loads`
    WHERE {which} AND rows_displaced IS NULL AND status IN ('loaded', 'undone') GROUP BY feed
) AS uncounted LEFT JOIN (
    SELECT feed, MAX(seq) AS seq FROM `_displaced` WHERE {which} AND load_id IS NULL GROUP BY feed
) AS counted ON counted.feed = uncounted.feed
WHERE uncounted.seq > COALESCE(counted.seq, 0)"""
_ROWS_SO_FAR = "SELECT COUNT(*) AS n FROM `_displaced` WHERE feed = @feed"


def is_counted(entries: Sequence[Entry]) -> bool:
    """Say whether the last change to the table recorded what it displaced.

    If it did, any recount that was due ran before it.
    """
    changes = [entry.outcome for entry in entries if entry.outcome.status in (Status.LOADED, Status.UNDONE)]
    return not changes or changes[-1].rows_displaced is not None


def feeds_due(session: Session, only: str | None = None, since: datetime = EVER) -> list[str]:
    """Return the feeds with outcomes whose displaced rows are neither recorded nor recounted yet."""
    sql = _DUE.format(which="recorded_at >= @since" + (" AND feed = @feed" if only else ""))
    return [row["feed"] for row in session.select(sql, {"feed": only, "since": since})]


def recount_if_due(session: Session, only: str | None = None, since: datetime = EVER) -> bool:
    """Recount each feed that needs it for an outcome since then, or only one, and say whether any did."""
    due = feeds_due(session, only, since)
    for feed in due:
        recount(session, feed, always_mark=True)
    return bool(due)


@retry(
    retry=retry_if_exception_type(CommitConflict),
    wait=wait_random_exponential(0.25, max=10),
    stop=stop_after_attempt(8),
    reraise=True,
)
def recount(session: Session, feed: str, *, always_mark: bool = False, is_removed: bool = False) -> None:
    """Record the difference between each load's rows by the ledger and its rows in the table.

    Running a recount again is harmless. A missing table counts as empty only if it `is_removed` on purpose.
    """
    # A commit or another recount that comes after this count fails the transaction's condition.
    rows_so_far = next(session.select(_ROWS_SO_FAR, {"feed": feed}))["n"]
    if not (entries := entries_of(session, feed)):
        return
    last_seq = entries[-1].outcome.seq
    corrections = _corrections(entries, {} if is_removed else _rows_by_load(session, feed))
    if not corrections and not always_mark:
        return
    corrections.append(Displacement(last_seq, "", 0, is_whole=False))
    condition = f"{STILL_CURRENT} AND ({_ROWS_SO_FAR}) = @rows_so_far"
    for start in range(0, len(corrections), DISPLACEMENTS_AT_ONCE):
        page = corrections[start : start + DISPLACEMENTS_AT_ONCE]
        recording = Recording(feed, last_seq, datetime.now(UTC), [], page)
        values = recording.values | {"rows_so_far": rows_so_far + start}
        session.transact(feed, condition, recording.statements(session), values)


def _rows_by_load(session: Session, feed: str) -> dict[str, int] | None:
    """Count the rows of each load in a feed's table. Return None if the table has been renamed or dropped."""
    if not session.fields_of(feed):
        return None
    sql = f"SELECT _load_id, COUNT(*) AS n FROM `{feed}` GROUP BY _load_id"
    return {row["_load_id"]: row["n"] for row in session.select(sql, {})}


def _corrections(entries: Sequence[Entry], in_table: Mapping[str, int] | None) -> list[Displacement]:
    outcomes = [entry.outcome for entry in entries]
    endings = _recorded_endings(outcomes)
    if in_table is not None:
        endings = _endings_in_version_1(outcomes) | endings
    corrections = []
    for entry in (entry for entry in entries if entry.stands):
        load_id = entry.outcome.load_id
        presumed = 0 if load_id in endings else entry.rows_left
        left = presumed if in_table is None else in_table.get(load_id, 0)
        if load_id in endings and not left:
            corrections.append(Displacement(endings[load_id], load_id, entry.rows_left, is_whole=True))
        elif left != entry.rows_left:
            corrections.append(
                Displacement(outcomes[-1].seq, load_id, entry.rows_left - left, is_whole=False)
            )
    return corrections


def _recorded_endings(outcomes: Sequence[Outcome]) -> dict[str, int]:
    """Return, by load, the `seq` of the outcome that says that it replayed, undid or replaced that load."""
    standing: dict[str, str] = {}  # Load ids, by delivery.
    endings: dict[str, int] = {}
    for outcome in filter(changes_rows, outcomes):
        ended = [standing.pop(outcome.delivery_id)] if outcome.delivery_id in standing else []
        if outcome.replaces == EVERYTHING:
            ended += standing.values()
            standing.clear()
        elif outcome.written_by and not outcome.written_by.key:
            ended += (outcome.replaces or "").split()
        for load_id in ended:
            endings.setdefault(load_id, outcome.seq)
        if outcome.status == Status.LOADED:
            standing[outcome.delivery_id] = outcome.load_id
    return endings


def _endings_in_version_1(outcomes: Sequence[Outcome]) -> dict[str, int]:
    """Return, by load of version 1, the `seq` of the load that replaced it, supposing its rows are gone.

    Version 1 recorded no replacement. The likeliest is the next load of the same name, or else the next load.
    """
    next_of_name: dict[str, int] = {}
    endings, next_of_any = {}, None
    for load in reversed([o for o in outcomes if o.format_version == 1 and o.status == Status.LOADED]):
        if successor := next_of_name.get(load.source_file, next_of_any):
            endings[load.load_id] = successor
        next_of_name[load.source_file] = next_of_any = load.seq
    return endings
