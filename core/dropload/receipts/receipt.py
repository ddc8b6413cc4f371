"""One receipt: what came, what became of it, what is wrong and where, and what to send next."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC
from typing import Any, Self

from dropload.codes import STOPPED, Reason, Status
from dropload.feeds import Feed
from dropload.ledger.entries import Entry
from dropload.ledger.lookups import standing_with_rejects
from dropload.loads import Outcome
from dropload.receipts import sentences
from dropload.seams import Row, Session
from dropload.wording import count, printable

LISTED_ROWS = 1_000
_WITH_COUNTS = (Status.LOADED, Status.REFUSED)
_NOTHING = "There is nothing more to do."


@dataclass(frozen=True)
class BadRow:
    file: str  # A part, a sheet or a file within an archive has a name of its own.
    line: int
    column: str | None
    code: str
    problem: str


@dataclass(frozen=True)
class Receipt:
    file: str
    received: str
    reference: str
    result: str
    code: str  # The outcome's status.
    problem: str | None
    rows: Mapping[str, int]
    bad_rows: Sequence[BadRow]
    next_step: str

    @classmethod
    def of(cls, outcome: Outcome, feed: Feed, judged: Outcome, rejects: Sequence[Row]) -> Self:
        """Make an outcome's receipt. `judged` has the rejects: it is the same, or a duplicate's twin."""
        counts = {"read": outcome.rows_read, "accepted": outcome.rows_loaded}
        counts |= {"with_problems": judged.rows_rejected, "not_needed": outcome.rows_skipped}
        judged_as_this = judged.model_copy(update={"source_file": outcome.source_file})
        return cls(
            file=outcome.source_file,
            received=f"{outcome.created_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
            reference=outcome.delivery_id,
            result=_result(outcome),
            code=outcome.status,
            problem=_problem(outcome, feed),
            rows=counts if judged.status in _WITH_COUNTS and outcome.rows_read else {},
            bad_rows=[_bad_row(reject, _own_name(reject, judged, outcome), feed) for reject in rejects],
            next_step=_next_step(judged_as_this, feed),
        )

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return "".join(f"{printable(line)}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        yield from (f"File:      {self.file}", f"Received:  {self.received}", f"Result:    {self.result}")
        if counts := [f"{rows:,} {fate.replace('_', ' ')}" for fate, rows in self.rows.items() if rows]:
            yield f"Rows:      {', '.join(counts)}"
        yield f"Reference: {self.reference}"
        if self.problem:
            yield from ("", self.problem)
        yield from ("", self.next_step)
        if not self.bad_rows:
            return
        yield from ("", "Rows with a problem:")
        for row in self.bad_rows:
            member = f"{row.file}, " if row.file != self.file else ""
            column = f", column {row.column}" if row.column else ""
            yield f"  {member}line {row.line}{column}: {row.problem}"
        if unlisted := self.rows["with_problems"] - len(self.bad_rows):
            yield f"  And {count(unlisted, 'more row')} with such problems."


def receipts_for(session: Session, entries: Sequence[Entry], feeds: Mapping[str, Feed]) -> list[Receipt]:
    """Return a receipt for each entry. A duplicate's repeats the bad rows of the file that it copies."""
    outcomes = list(map(_as_it_stands, entries))
    twins = standing_with_rejects(session, [o for o in outcomes if o.status == Status.DUPLICATE])
    judged = {
        o: twins.get((o.feed, o.content_hash), o) if o.status == Status.DUPLICATE else o for o in outcomes
    }
    rejects = _rejects_of(session, [one for one in judged.values() if one.rows_rejected])
    return [
        Receipt.of(o, feeds[o.feed], one, rejects.get((one.feed, one.load_id), ()))
        for o, one in judged.items()
    ]


def _as_it_stands(entry: Entry) -> Outcome:
    """Return an entry's outcome. A load that another has replaced asks for nothing any more."""
    if entry.outcome.status != Status.LOADED or entry.stands:
        return entry.outcome
    return entry.outcome.model_copy(update={"status": Status.SUPERSEDED, "rows_rejected": 0})


def _rejects_of(session: Session, outcomes: Sequence[Outcome]) -> dict[tuple[str, str], list[Row]]:
    """Return, by feed and load, the rejects that a receipt lists."""
    rejects = defaultdict(list)
    # Each kind of problem gets its turn, so that no kind crowds another out of the list.
    sql = f"""SELECT * FROM (
            SELECT feed, load_id, source_file, line, column_name, reason, message, raw != '' AS has_record,
                ROW_NUMBER() OVER (PARTITION BY feed, load_id, column_name, reason ORDER BY line) AS turn
            FROM `_rejects` WHERE recorded_at >= @since AND load_id IN {session.texts("loads")}) AS turns
        WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY feed, load_id ORDER BY turn, line) <= {LISTED_ROWS}
        ORDER BY source_file, line"""
    if outcomes:
        since, loads = min(one.recorded_at for one in outcomes), [one.load_id for one in outcomes]
        for row in session.select(sql, {"since": since, "loads": loads}):
            rejects[row["feed"], row["load_id"]].append(row)
    return rejects


def _own_name(reject: Row, judged: Outcome, outcome: Outcome) -> str:
    """Return the name of a reject's file or member, and never that of the file which a duplicate copies."""
    name = str(reject["source_file"])
    if judged is outcome:
        return name
    return outcome.source_file + (
        name.removeprefix(judged.source_file) if name.startswith(judged.source_file) else ""
    )


def _result(outcome: Outcome) -> str:
    if outcome.status == Status.LOADED and outcome.rows_rejected:
        return f"accepted, except for {count(outcome.rows_rejected, 'row')}"
    return sentences.RESULTS[outcome.status]


def _problem(outcome: Outcome, feed: Feed) -> str | None:
    if outcome.status not in (Status.HELD, Status.REFUSED) or outcome.reason is None:
        return sentences.BY_STATUS.get(outcome.status)
    if outcome.reason in sentences.IF_MESSAGE_UNUSABLE:
        may_be_quoted = outcome.is_discreet or not feed.hides_names
        fact = sentences.first_fact(outcome.message) if may_be_quoted else None
        return fact or sentences.IF_MESSAGE_UNUSABLE[outcome.reason]
    if outcome.reason == Reason.CHECK and (rules := _rules(feed, "file", "rule")):
        return f"{sentences.INSTEAD_OF_MESSAGE[Reason.CHECK]} {rules}"
    return sentences.INSTEAD_OF_MESSAGE.get(outcome.reason, sentences.BY_STATUS[Status.FAILED])


def _rules(feed: Feed, *kinds: str) -> str:
    rules = [getattr(c, c.kind) for c in feed.checks if c.kind in kinds and c.consequence != "warn"]
    return f"We check: {'; '.join(' '.join(rule.split()) for rule in rules)}." if rules else ""


def _bad_row(reject: Row, file: str, feed: Feed) -> BadRow:
    reason, name = reject["reason"], reject["column_name"]
    # A sensitive feed stores no record, so a reject that has one is older than that, and quotes its value.
    fact = (
        None if feed.sensitive_columns and reject["has_record"] else sentences.first_fact(reject["message"])
    )
    problem = sentences.BY_REJECT_REASON.get(reason) or fact or sentences.UNUSABLE
    if reason == "rule":
        problem = f"{problem} {_rules(feed, 'rule')}".strip()
    if column := next((column for column in feed.columns if column.name == name), None):
        name = column.header
        if column.from_path:
            problem = f"The value comes from the file's name, so rename the file. {problem}"
    return BadRow(file, reject["line"], name, reason, problem)


def _next_step(outcome: Outcome, feed: Feed) -> str:
    same_name = "under the same names" if outcome.parts else f"under the same name, {outcome.source_file}"
    reason = outcome.reason if outcome.status == Status.REFUSED else None
    if reason and reason in sentences.IF_MESSAGE_UNUSABLE | sentences.INSTEAD_OF_MESSAGE:
        name = "under a name of that form" if reason == Reason.FROM_PATH else same_name
        cure = sentences.CURES.get(reason, "Please correct it.")
        return f"No row of this upload was taken. {cure} Then send it again {name}."
    if outcome.status == Status.LOADED and outcome.rows_rejected:
        return _about_bad_rows(feed, same_name)
    if outcome.status in STOPPED:
        return "We will look into it. Please don't send it again unless we ask."
    if outcome.status == Status.EMPTY:
        return f"If it should have rows, please send it again {same_name}."
    return _NOTHING


def _about_bad_rows(feed: Feed, same_name: str) -> str:
    """Ask for the bad rows alone where the good ones would be doubled or rolled back, and else for all."""
    needs_all = feed.mode.replaces_rows or feed.unpivot or feed.parts or feed.min_rows
    if needs_all or any(check.file for check in feed.checks):
        request = f"Please correct the rows below, and send the whole file again {same_name}."
    else:
        request = f"Please correct the rows below, and send only those, in the same layout and {same_name}."
    may_roll_back = feed.key or feed.mode.replaces_across_names
    return (
        f"{request} Skip this if you have sent newer data in their place since." if may_roll_back else request
    )
