"""The tables' schemas. Terraform derives the same ones from the same files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dropload.errors import FeedError
from dropload.feeds import Feed, Summary


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    required: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    fields: tuple[Field, ...]


_SYSTEM = {
    name: tuple(Field(field["name"], field["type"], field["required"]) for field in fields)
    for name, fields in json.loads(Path(__file__).with_name("system_tables.json").read_bytes()).items()
}
LINEAGE = {field.name: field for field in _SYSTEM["lineage"]}
LOADS = Table("_loads", _SYSTEM["_loads"])
REJECTS = Table("_rejects", _SYSTEM["_rejects"])
IS_LATEST = "QUALIFY ROW_NUMBER() OVER (PARTITION BY feed, delivery_id ORDER BY seq DESC) = 1"
DELIVERIES = f"SELECT * FROM _loads {IS_LATEST}"

# These are the same for all of a load's rows. The commit fills them in, so they aren't staged.
CONSTANTS = {
    "_load_id": "@load_id",
    "_load_ts": "@recorded_at",
    "_source_file": "@source_file",
}
REJECT_CONSTANTS = {name: f"@{name}" for name in ("load_id", "feed", "source_file", "recorded_at")}


def feed_table(feed: Feed) -> Table:
    return Table(feed.name, (*(Field(c.name, c.type, c.required) for c in feed.columns), *LINEAGE.values()))


def summary_table(feed: Feed, summary: Summary) -> Table:
    groups = (Field(name, feed.column(name).type) for name in summary.group_by)
    measures = (Field(measure.name, measure.type) for measure in summary.columns)
    return Table(summary.table, (*groups, *measures, LINEAGE["_load_id"], LINEAGE["_source_file"]))


def tables_of(feed: Feed) -> list[Table]:
    return [feed_table(feed), *(summary_table(feed, summary) for summary in feed.summaries)]


def constants_of(table: Table) -> dict[str, str]:
    return REJECT_CONSTANTS if table is REJECTS else CONSTANTS


def staged_fields(table: Table) -> list[Field]:
    return [field for field in table.fields if field.name not in constants_of(table)]


def safe_changes(feed: Feed, table: Table, existing: Sequence[Field]) -> tuple[list[Field], list[Field]]:
    """The columns to add and those to relax. Any other difference could destroy data, and is refused."""
    old = {field.name.lower(): field for field in existing}
    added, relaxed = [], []

    def refuse(fault: str, remedy: str) -> FeedError:
        return FeedError(
            f"{feed.name}.yaml doesn't fit the table {table.name}: {fault}. Only adding a nullable column "
            f"or relaxing required is automatic. Undo the edit, load into a new feed, or change the table "
            f"by hand: {remedy}."
        )

    for field in table.fields:
        was = old.pop(field.name.lower(), None)
        if was and was.type != field.type:
            remedy = f"rebuild it with CAST({field.name} AS the new type)"
            raise refuse(f"{field.name} is {was.type} there, not {field.type}", remedy)
        if field.required and not (was and was.required):
            remedy = f"give every row a value and rebuild it with {field.name} NOT NULL"
            raise refuse(f"{field.name} isn't required there", remedy)
        if was is None:
            added.append(field)
        elif was.required and not field.required:
            relaxed.append(field)
    for field in old.values():
        raise refuse(f"it has no column {field.name}", f"ALTER TABLE {table.name} DROP COLUMN {field.name}")
    return added, relaxed
