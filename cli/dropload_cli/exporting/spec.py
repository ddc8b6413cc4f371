"""Describes a feed for the partner who sends its files, in Markdown."""

import re
from collections.abc import Iterator

from dropload.feeds import Column, Feed
from dropload.feeds.base import NUMBERS
from dropload.wording import count
from dropload_cli.exporting.sample import AS_TEXT, Sample, sample_for

_TYPES = {
    "string": "Text",
    "int64": "Whole number",
    "float64": "Number",
    "numeric": "Number with up to 9 decimals",
    "bool": "true or false",
    "date": "Date",
    "time": "Time of day",
    "datetime": "Date and time, without a zone",
    "timestamp": "Date and time",
}
_FORMATS = {
    "csv": "Delimited text (CSV)",
    "jsonl": "JSON Lines",
    "excel": "A workbook",
    "fixed": "Fixed-width text",
}
_FORMAT_WORDS = {"%F": "YYYY-MM-DD", "%T": "hh:mm:ss", "%Y": "YYYY", "%y": "YY", "%m": "MM", "%d": "DD"}
_FORMAT_WORDS |= {"%H": "hh", "%M": "mm", "%S": "ss", "%b": "Mon", "%B": "Month", "%z": "+hhmm"}


def page_for(feed: Feed) -> str:
    sample = sample_for(feed)
    sections = {
        "Files": _bullets(_about_files(feed, sample)),
        "Columns": "\n".join(_column_table(feed)),
        "Rules": _bullets(_rules(feed)),
        "When": _bullets(_deadlines(feed)),
        "Sample": "\n".join(_shown(sample, feed)) if sample else "",
    }
    parts = [f"# How to send {_text(feed.name)}", *filter(None, [_text(feed.description or "")])]
    return "\n\n".join(parts + [f"## {title}\n\n{text}" for title, text in sections.items() if text]) + "\n"


def _text(text: str) -> str:
    """Write a user's text so that Markdown shows it as it is, on one line."""
    return re.sub(r"([\\`*_\[\]<>|&#~])", r"\\\1", " ".join(text.split()))


def _code(text: str, in_a_table: bool = False) -> str:
    marks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    text = " ".join(text.split("\n")).replace("|", "\\|" if in_a_table else "|")
    return f"{marks} {text} {marks}" if len(marks) > 1 else f"`{text}`"


def _bullets(sentences: Iterator[str]) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)


def _about_files(feed: Feed, sample: Sample | None) -> Iterator[str]:
    yield f"Name each file like {' or '.join(map(_code, feed.match))}. A star stands for any text."
    yield from (
        f"The name must contain {_code(c.from_path)}, a regular expression."
        for c in feed.columns
        if c.from_path
    )
    format = sample.format if sample else feed.format_of(feed.match[0])
    in_text = f", in the encoding {feed.encoding}" if format in AS_TEXT else ""
    name = _FORMATS.get(format, format.title() if format in ("parquet", "avro") else format.upper())
    yield f"The format is: {name}{in_text}."
    for is_said, sentence in (
        (feed.delimiter, f"Fields are separated by {_code(repr(feed.delimiter)[1:-1])}."),
        (
            format == "csv" and not feed.has_header,
            "There is no header, so keep the columns in the order below.",
        ),
        (feed.skip_after_header, f"We pass over {count(feed.skip_after_header, 'line')} below the header."),
        (feed.skip_footer, f"We pass over the last {count(feed.skip_footer, 'line')}, so put no row there."),
        (feed.skip_lines, f"We pass over each line that matches {' or '.join(map(_code, feed.skip_lines))}."),
        (feed.sheets, f"The rows are on the sheet {' or '.join(map(_code, feed.sheets))}."),
        (feed.records, f"The records are at {_code(str(feed.records))}."),
        (
            feed.parts and feed.parts.marker,
            f"After the last part, send an empty {_code(str(feed.parts and feed.parts.marker))}.",
        ),
        (feed.parts and feed.parts.manifest, "After the last part, send a manifest that lists them."),
        (feed.decrypt, "Encrypt each file with our public PGP key."),
        (feed.signed_by, "Sign each file with your PGP key."),
    ):
        if is_said:
            yield sentence
    if wide := feed.unpivot:
        yield (
            f"{_code(wide.name)} and {_code(wide.value)} are no columns of the file. "
            f"It has a column for each {_code(wide.name)}, whose header matches {_code(wide.headers)}, "
            f"and whose cells are {_code(wide.value)}."
        )
    if feed.row_order:
        order = _code(feed.column(feed.row_order).header)
        yield f"Of the rows with one key, that with the greatest {order} counts."
    yield feed.mode.for_senders.format(key=", ".join(_code(feed.column(name).header) for name in feed.key))
    yield from (
        f"A row with {_code(text)} in {_code(name)} deletes its key."
        for name, text in feed.delete_when.items()
    )


def _column_table(feed: Feed) -> Iterator[str]:
    yield from ("| Column | Holds | Needed | Notes |", "|---|---|---|---|")
    for column in feed.file_columns:
        is_needed = feed.needs_value(column)
        needed = "Yes" if is_needed else "May be left out" if column.may_be_absent else "May be empty"
        cells = _code(column.header, True), _TYPES[column.type], needed, " ".join(_notes(column, feed))
        yield f"| {' | '.join(cells)} |"


def _notes(column: Column, feed: Feed) -> Iterator[str]:
    formats = (
        re.sub("%.", lambda found: _FORMAT_WORDS.get(found[0], found[0]), one) for one in column.format
    )
    for is_said, sentence in (
        (column.description, _text(column.description or "")),
        (column.at, f"Characters {' to '.join(map(str, column.at or ()))}."),
        (column.position, f"Field {column.position}."),
        (column.from_text, f"In a title that matches {_code(str(column.from_text), True)}."),
        (column.format, f"Written as {' or '.join(_code(one, True) for one in formats)}."),
        (column.type == "timestamp", f"Without a zone, it is taken as {_text(feed.timezone)}."),
        (column.type in NUMBERS[1:] and (column.decimal or feed.decimal) == ",", "With a decimal comma."),
        (column.compute, f"We take it as {_code(str(column.compute), True)}, and any limits are of that."),
        (column.one_of, f"One of {', '.join(_code(value, True) for value in column.one_of)}."),
        (column.min is not None, f"At least {_text(str(column.min))}."),
        (column.max is not None, f"At most {_text(str(column.max))}."),
        (column.pattern, f"Matches the regular expression {_code(str(column.pattern), True)}."),
    ):
        if is_said:
            yield sentence


def _rules(feed: Feed) -> Iterator[str]:
    for check in (check for check in feed.checks if check.consequence != "warn"):
        columns = ", ".join(map(_code, check.references.columns if check.references else check.unique))
        sentence = {
            "rule": f"In each row, {_code(str(check.rule))} must hold.",
            "file": f"For the whole file, {_code(str(check.file))} must hold.",
            "unique": f"No two rows may have the same {columns}, even in different files.",
            "references": f"{columns} must have values that we know already.",
        }[check.kind]
        yield f"{_text(check.name)}: {sentence}" if check.name else sentence
    if isinstance(feed.trailer, str):
        yield f"The last record must match {_code(feed.trailer)}, and its figures must agree with the rows."
    if feed.min_rows:
        yield f"A file needs at least {count(feed.min_rows, 'good row')}."
    if feed.extra_columns == "refuse":
        yield "A file may have no other columns."
    most = (
        f"{feed.max_rejected} of a file's rows"
        if feed.max_rejected.endswith("%")
        else count(int(feed.max_rejected), "row")
    )
    yield f"A row that breaks a rule is left out. If more than {most} do, the whole file is."


def _deadlines(feed: Feed) -> Iterator[str]:
    if feed.schedule:
        yield f"One file is due by each of these times: {feed.schedule.in_words()}."
    if feed.holidays:
        holidays = ", ".join(map(_text, feed.holidays))
        yield f"None is due on these dates, or on the public holidays of these places: {holidays}."
    if feed.expect_every:
        yield f"We expect a file at least every {feed.expect_every}."


def _shown(sample: Sample, feed: Feed) -> Iterator[str]:
    how = "" if sample.format in AS_TEXT else " Its rows are shown here as CSV."
    asks_more = feed.min_rows or feed.transform or any(c.file or c.references for c in feed.checks)
    lacking = " It shows the layout, and a real file must meet the other rules too."
    lacking = lacking if asks_more or isinstance(feed.trailer, str) else ""
    fence = "`" * max(3, *(len(marks) + 1 for marks in re.findall("`*", sample.text)))
    yield from (f"The values in {_code(sample.name)} are made up.{how}{lacking}", "")
    yield from (
        f"{fence}{sample.format if sample.format in AS_TEXT else 'csv'}",
        sample.text.rstrip("\n"),
        fence,
    )
