"""`rejects --resend`: the bad records as they were sent, to mend and deliver."""

from pathlib import Path

from dropload.commit.history import outcomes
from dropload.errors import UsageError
from dropload.feeds import Feed, names
from dropload.feeds.part_names import base_of
from dropload.formats.resending import WRITTEN_AS, format_of, header_of, resent_lines
from dropload.loads import Outcome
from dropload.places import Place
from dropload.wording import count
from dropload_cli import terminal

_REJECTS = "FROM `_rejects` WHERE recorded_at = @recorded_at AND feed = @feed AND load_id = @load_id"


def write_resend(place: Place, load_id: str, file: Path) -> None:
    with place.warehouse.session() as session:
        found = outcomes(session, "load_id = @id AND status != 'failed' ORDER BY seq", id=load_id)
    if not found:
        raise UsageError(f"No load has the id {load_id!r}. `dropload status` shows the ids.")
    load, feed = found[-1], place.catalog().pick(found[-1].feed)
    if objection := _objection(load, feed, file):
        raise UsageError(objection)
    with place.warehouse.session() as session:
        sources = session.select(f"SELECT DISTINCT source_file {_REJECTS}", load.model_dump())
        members = {row["source_file"] for row in sources}
    format = _format_for(members, feed, file)
    has_header = feed.has_header and WRITTEN_AS[format] != "jsonl"
    header = header_of(load.delivery, members, feed, place.store) if has_header else None
    with place.warehouse.session() as session, file.open("w", encoding=feed.encoding, newline="") as stream:
        rejects = session.select(f"SELECT raw {_REJECTS} ORDER BY source_file, line", load.model_dump())
        stream.writelines(resent_lines(header, (row["raw"] for row in rejects), format, feed))
    terminal.note(f"Wrote {count(load.rows_rejected, 'record')} to {file}, as they were sent.")
    terminal.note(f"Mend them, and then: {place.command('run', str(file), '--feed', feed.name)}")


def _objection(load: Outcome, feed: Feed, file: Path) -> str | None:
    whole = "Have the whole file mended and sent again. -o FILE lists what is wrong."
    if feed.write in ("replace_table", "replace_group"):
        return f"Under {feed.write}, a file of only these records would replace the good rows. {whole}"
    if file.name == base_of(load.source_file):
        return f"Under the name {file.name} it would replace that file, or its good rows. Choose another."
    if load.status != "loaded":
        return f"That load is {load.status}, so its good rows aren't in the table either. {whole}"
    if not load.rows_rejected:
        return "That load has no rejects."
    if feed.sensitive_columns:
        return f"The feed has sensitive columns, so its rejects keep no records. {whole}"
    if isinstance(feed.trailer, str) or feed.parts:
        return f"The feed takes records only with a trailer, or as a set of parts. {whole}"
    return None


def _format_for(members: set[str], feed: Feed, file: Path) -> str:
    """That of the records, which the feed must be able to read under the file's name."""
    format, *others = {format_of(member, feed) for member in members}
    written, read = WRITTEN_AS[format], format_of(file.name, feed)
    if others or (feed.format and read not in (written, "json")):
        raise UsageError(
            "The feed couldn't read these records from one text file. Write them out with -o instead."
        )
    if names.is_archive(file.name) or read.replace("jsonl", "json") != written.replace("jsonl", "json"):
        raise UsageError(f"These records are written as {written}. Give a name that ends in .{written}.")
    return format
