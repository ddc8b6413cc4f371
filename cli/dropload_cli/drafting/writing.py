"""Writes a draft as YAML, with comments on what is left to decide."""

import json
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import yaml

from dropload.commit.modes import MODES
from dropload.feeds.base import NUMBERS
from dropload_cli.drafting.draft import Draft
from dropload_cli.drafting.shape import Keys
from dropload_cli.drafting.types import ERROR_CELLS, Guess


def as_yaml(draft: Draft, match: Sequence[str], write: str, key: Sequence[str]) -> str:
    # If the columns agree on a decimal mark, declare it for the whole feed. That also covers the columns that
    # have had only whole numbers so far.
    marks = {guess.decimal for _, guess in draft.columns if guess.decimal}
    keys = draft.keys | ({"decimal": marks.pop()} if len(marks) == 1 else {})
    lines = [
        f"match: {_value(list(match) if len(match) > 1 else match[0])}  # The files that this feed takes.",
        "",
        *_comment(f"Decide this first. {MODES[write].explanation}"),
        f"write: {write}",
        *([f"key: {_value(list(key))}"] if key else []),
        "",
        "max_rejected: 10%  # Decide: a file with more bad rows than this is refused.",
        "# expect_every: 26h  # Decide: alert when no file has come for so long.",
        *(line for doubt in draft.doubts for line in _comment(f"Check: {doubt}")),
        *(f"{name}: {_value(value)}" for name, value in keys.items()),
        "",
        "# Decide: add required: true where a row needs a value.",
        "columns:",
    ]
    for column, guess in draft.columns:
        lines += _comment(guess.note or "", indent="  ")
        lines.append(_column_line(column, guess, has_own_mark="decimal" not in keys))
    return "\n".join(lines) + "\n"


def _comment(text: str, indent: str = "") -> list[str]:
    # Advice such as format: "%d/%m/%Y" stays on one line, to be copied.
    return [
        f"{indent}# {line}".replace(":\0", ": ") for line in textwrap.wrap(text.replace(": ", ":\0"), 100)
    ]


def _column_line(column: Keys, guess: Guess, has_own_mark: bool) -> str:
    name = (
        _value(guess.name) if re.fullmatch("[yn]|yes|no|on|off|true|false|null", guess.name) else guess.name
    )
    more = {key: value for key, value in column.items() if key not in ("name", "type")}
    if guess.formats:
        more["format"] = list(guess.formats) if len(guess.formats) > 1 else guess.formats[0]
    if guess.type in NUMBERS:
        decimal = guess.decimal if has_own_mark else None
        marks = {"decimal": decimal, "percent": guess.percent, "currency": guess.currency}
        more |= {key: value for key, value in marks.items() if value}
    # In a string, a mark for no value may be a value, as NA is for Namibia. An error cell never is.
    nulls = guess.null_values.intersection(ERROR_CELLS) if guess.type == "string" else guess.null_values
    if nulls:
        more["null_values"] = sorted(nulls)
    further_keys = "".join(f", {key}: {_value(value)}" for key, value in more.items())
    return f"  - {{name: {name}, type: {guess.type}{further_keys}}}"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str):
        style = "'" if "\\" in value and value.isprintable() else '"'
        return yaml.dump(value, default_style=style, allow_unicode=value.isprintable(), width=2**30).strip()
    return json.dumps(value)
