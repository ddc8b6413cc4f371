"""The statements that make a feed's history follow a migration.

In each of them, @feed is the name that the history has so far.
"""

from collections.abc import Iterable, Mapping

from dropload.ledger.recording import Script
from dropload.ledger.spare import HISTORY
from dropload.loads import WrittenBy
from dropload.seams import Session


def renaming_the_feed(new: str) -> Script:
    """Pass the history on to a new name. Failures under that name are renumbered to follow it."""
    padded = "CONCAT(' ', former_feeds, ' ')"
    old_word, new_word = "CONCAT(' ', @feed, ' ')", "CONCAT(' ', @new_name, ' ')"
    statements = [
        """UPDATE `_loads` SET seq = seq + (SELECT COALESCE(MAX(seq), 0) FROM `_loads` WHERE feed = @feed)
        WHERE feed = @new_name""",
        *(f"UPDATE `{table.name}` SET feed = @new_name WHERE feed = @feed" for table in HISTORY),
        f"""UPDATE `_loads` SET former_feeds = TRIM(REPLACE({padded}, {old_word}, {new_word}))
        WHERE STRPOS({padded}, {old_word}) > 0""",
    ]
    return Script(statements, {"new_name": new})


def renaming_columns(session: Session, feed: str, new_names: Mapping[str, str]) -> Script:
    """Put columns' new names in the rejects, and in the keys by which rows went in."""
    sql = "SELECT DISTINCT write_mode FROM `_loads` WHERE feed = @feed AND write_mode IS NOT NULL"
    modes = [WrittenBy.from_text(row["write_mode"]) for row in session.select(sql, {"feed": feed})]
    renamed = (mode._replace(key=tuple(sorted(new_names.get(k, k) for k in mode.key))) for mode in modes)
    new_modes = [(str(old), str(new)) for old, new in zip(modes, renamed, strict=True) if old != new]
    return _replacing("_loads", "write_mode", new_modes) + _replacing(
        "_rejects", "column_name", new_names.items()
    )


def _replacing(table: str, column: str, pairs: Iterable[tuple[str, str]]) -> Script:
    cases, values = [], dict[str, str]()
    for number, (old, new) in enumerate(pairs):
        values |= {f"old_{column}_{number}": old, f"new_{column}_{number}": new}
        cases.append(f"WHEN @old_{column}_{number} THEN @new_{column}_{number}")
    replaced = f"CASE {column} {' '.join(cases)} END"
    sql = f"UPDATE `{table}` SET {column} = {replaced} WHERE feed = @feed AND {replaced} IS NOT NULL"
    return Script([sql] if cases else [], values)


# After a cast, no version of the feed describes the stored rows, so `plan` must read the files.
MARKING_AS_CAST = Script(["UPDATE `_loads` SET feed_hash = NULL WHERE feed = @feed AND status = 'loaded'"])
