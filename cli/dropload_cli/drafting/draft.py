"""Writes the draft."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from dropload import limits
from dropload.errors import Refusal, TransientError
from dropload.feeds import Feed, names
from dropload.feeds.part_names import base_of
from dropload.formats.headers import fold
from dropload.formats.members import members_of
from dropload.loads import Delivery, Interruption, Load
from dropload.seams import Store
from dropload.steps.review import with_layout_settled
from dropload.steps.staged_load import stage_load
from dropload.wording import listing
from dropload_cli.drafting.headers import Headers, find_headers, valid_name
from dropload_cli.drafting.types import Guess, guess_types

_ASSUMED = 'A guess, which reads 1,250 as 1250. If it means 1.25, put "," here.'


def draft_feed(store: Store, delivery: Delivery, encoding: str) -> tuple[str, list[str]]:
    """The feed's YAML, and what it could not settle."""
    headers = _first_headers(store, delivery, encoding)
    columns, doubts = _columns(headers)
    doubts += headers.doubts
    settings: dict[str, Any] = ({} if encoding == "utf-8" else {"encoding": encoding}) | headers.keys
    if delivery.parts:
        has_marker = any(base_of(part.name) == "_SUCCESS" for part in delivery.parts)
        settings["parts"] = {"marker": "_SUCCESS"} if has_marker else {"quiet": "10m"}
        first = next(part.name for part in delivery.parts if not names.is_helper(part.name))
        for key in re.findall(r"(?<![^/])(\w+)=[^/]*/", first.removeprefix(delivery.name)):
            if (name := valid_name(key, "folder")) not in {column["name"] for column in columns}:
                columns.append({"name": name, "type": "string", "from_path": f"/{key}=([^/]*)/"})
    if not headers.in_file:
        settings["header"] = False
        doubts.append("The first row looks like data, so the columns go by position. Give them names.")
    basics = {"name": "draft", "match": _glob(delivery.name), "write": "append"}
    feed = Feed.model_validate(basics | settings | {"columns": columns})

    staged = stage_load(Load(delivery=delivery, feed=feed.name), feed, store, Path(), limits.CHUNK_BYTES)
    members = [with_layout_settled(member, store, Path()) for member in staged.members]
    for error in filter(
        None, [staged.plan.error, *(chunk.error for member in members for chunk in member.chunks)]
    ):
        raise TransientError(error.cause) if isinstance(error, Interruption) else error
    layout = members[0].plan.layout
    records = (
        member.plan.layout.read(chunk.address.fetch(member.plan.member.stored, store), feed).records
        for member in members
        for chunk in member.chunks
    )
    in_file = feed.model_copy(update={"columns": tuple(feed.file_columns)})
    guesses = guess_types(in_file, records, layout.implies_point, delivery.created.year)
    guesses += (Guess(column.name) for column in feed.columns if not column.in_file)

    if assumed := any(guess.assumes_point for guess in guesses):
        doubts.append(f"decimal: {_ASSUMED}")
    lines = [
        f"match: {_quoted(feed.match[0])}  # The objects that this feed takes.",
        "write: append  # Or replace_file, replace_table, or upsert with a key.",
        "max_rejected: 10%  # A file with more bad rows is refused.",
        *(
            f"{key}: {_quoted(value) if isinstance(value, str) else json.dumps(value)}"
            for key, value in settings.items()
        ),
        *([f'decimal: "."  # {_ASSUMED}'] if assumed else []),
        "columns:  # Add required: true where a row without a value is a bad row.",
    ]
    for column, guess in zip(columns, guesses, strict=True):
        if guess.note:
            lines.append(f"  # {guess.note}")
            doubts.append(f"{guess.name}: {guess.note}")
        lines.append(_column_line(column, guess))
    return "\n".join(lines) + "\n", doubts


def _first_headers(store: Store, delivery: Delivery, encoding: str) -> Headers:
    """Those of the first member. If an archive's others differ, the feed names that one."""
    stored = next(stored for stored in delivery.objects if not names.is_helper(stored.name))
    found: dict[str | None, Headers] = {}
    anything = Feed.model_validate(
        {"name": "t", "match": "*", "write": "append", "columns": [{"name": "c", "type": "string"}]}
    )
    with store.open(stored) as stream:
        for member, content in islice(members_of(stored, stream, anything), 20):
            found[member.entry] = find_headers(content, names.format_of(member.name), encoding)
    if not found:
        raise Refusal("missing_column", "The file has no columns to draft a feed from.")
    entry, first = next(iter(found.items()))
    if all(other.names == first.names for other in found.values()):
        return first
    doubt = (
        f"members: The archive has several tables: {listing(list(map(str, found)))}. Write a feed for each."
    )
    return replace(first, keys=first.keys | {"members": _escaped(str(entry))}, doubts=[*first.doubts, doubt])


def _columns(headers: Headers) -> tuple[list[dict[str, Any]], list[str]]:
    counts, alike = Counter(headers.names), Counter(map(fold, headers.names))
    doubts = [
        f"Left out {h!r}: the file has that header {n} times." for h, n in counts.items() if h and n > 1
    ]
    columns: dict[str, dict[str, Any]] = {}
    for number, header in enumerate(headers.names, 1):
        if header and counts[header] == 1:
            name = valid_name(header, f"column_{number}")
            if name in columns or (fold(name) != fold(header) and fold(name) in alike):
                name = f"{name}_{number}"
            needs_from = fold(name) != fold(header) or "." in header.strip(".") or alike[fold(header)] > 1
            columns[name] = {"name": name, "type": "string"} | ({"from": [header]} if needs_from else {})
            if headers.spans:
                columns[name] = {"name": name, "type": "string", "at": list(headers.spans[number - 1])}
    return list(columns.values()), doubts


def _column_line(column: dict[str, Any], guess: Guess) -> str:
    name = guess.name
    needs_quotes = re.fullmatch("[yn]|yes|no|on|off|true|false|null", name)
    parts = [f"name: {_quoted(name) if needs_quotes else name}", f"type: {guess.type}"]
    if "from" in column:
        parts.append(f"from: [{_quoted(column['from'][0])}]")
    if "at" in column:
        parts.append(f"at: {column['at']}")
    if "from_path" in column:
        parts.append(f"from_path: {_quoted(column['from_path'])}")
    if guess.null_values and guess.type != "string":
        parts.append(f"null_values: [{', '.join(map(_quoted, sorted(guess.null_values)))}]")
    return f"  - {{{', '.join(parts)}}}"


def _glob(name: str) -> str:
    if name.endswith("/"):
        return f"{_escaped(PurePosixPath(name).name)}/**"
    folder = _escaped(PurePosixPath(name).parent.name)
    return f"{folder}{'/' if folder else ''}*{names.extension(name)}"


def _escaped(name: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", name)


def _quoted(text: str) -> str:
    return yaml.dump(text, default_style='"', allow_unicode=text.isprintable(), width=2**30).strip()
