"""The rules that tie a feed's keys to each other. Each raises ValueError."""

from typing import TYPE_CHECKING

from dropload import limits
from dropload.feeds.base import NUMBERS, TIMES

if TYPE_CHECKING:
    from dropload.feeds.feed import Feed


def check_consistency(feed: "Feed") -> None:
    _columns_are_usable(feed)
    _positions_fit_the_format(feed)
    _marks_differ(feed)
    _keys_fit_the_mode(feed)
    _references_resolve(feed)


def _columns_are_usable(feed: "Feed") -> None:
    lowered = [column.name.lower() for column in feed.columns]
    if len(set(lowered)) < len(lowered):
        raise ValueError(f"columns: {max(lowered, key=lowered.count)!r} is declared twice")
    if not feed.file_columns:
        raise ValueError("columns: at least one must come from the file")
    if not feed.transform and any(column.derived for column in feed.columns):
        raise ValueError("transform: a derived column needs one")
    if len(feed.to_json().encode()) > limits.FEED_BYTES:
        raise ValueError(f"the feed is over {limits.FEED_BYTES:,} bytes as JSON, too much for a launch")


def _positions_fit_the_format(feed: "Feed") -> None:
    for column in feed.columns:
        if bool(column.at) != (feed.format == "fixed" and column.in_file):
            raise ValueError(
                f"column {column.name}: with format: fixed, and only then, each of the file's needs at"
            )


def _marks_differ(feed: "Feed") -> None:
    if feed.decimal and feed.decimal == feed.thousands:
        raise ValueError("thousands: it must differ from decimal")
    quote = '"' if feed.quote is None else feed.quote
    if feed.delimiter and quote and quote in feed.delimiter:
        raise ValueError('delimiter: it can\'t hold the quote, unless quote is ""')


def _keys_fit_the_mode(feed: "Feed") -> None:
    if (feed.write in ("upsert", "replace_group")) != bool(feed.key):
        raise ValueError("key: write: upsert and replace_group need one, and no other mode takes one")
    for key in "row_order", "delete_when":
        if getattr(feed, key) and feed.write != "upsert":
            raise ValueError(f"{key}: it is for write: upsert")
    if feed.write == "upsert" and feed.summaries:
        raise ValueError("summaries: a feed with write: upsert can't have any")
    for summary in feed.summaries:
        if not set(feed.key) <= set(summary.group_by):
            raise ValueError(
                f"summary {summary.table}: group_by must hold the key, as rows go group by group"
            )


def _references_resolve(feed: "Feed") -> None:
    types = {column.name: column.type for column in feed.columns}
    lineage = {"_load_id": "string", "_load_ts": "timestamp", "_source_file": "string"}
    exact = ("string", "int64", "numeric", "bool", "date", "datetime", "timestamp")
    for key, given, known, fitting in (
        ("key", feed.key, types, (*exact, "time")),
        ("row_order", filter(None, [feed.row_order]), types, ("string", *NUMBERS, *TIMES)),
        ("delete_when", feed.delete_when, types, exact[:4]),
        ("cluster_by", feed.cluster_by, types | lineage, exact),
        ("partition_by", filter(None, [feed.partition_by]), types | lineage, exact[-3:]),
    ):
        for name in given:
            if known.get(name) not in fitting:
                raise ValueError(f"{key}: {name!r} must be a column of type {', '.join(fitting)}")
    for name, value in feed.delete_when.items():
        feed.column(name).constant(value)
    for summary in feed.summaries:
        summary.check_against(types)
