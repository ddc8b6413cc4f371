"""Decides what becomes of each tested total, and of the notes below the last."""

from collections import defaultdict

from dropload.checking.sum_evidence import looks_like_a_date_or_code
from dropload.formats.lines.adding_up import Comparison
from dropload.formats.lines.ends import advice_to_skip_from
from dropload.formats.lines.notes import notes_below
from dropload.formats.lines.rule import WholeFile
from dropload.formats.lines.sieve import Verdict

_BOTH_KEYS = "If it is data, set totals: false in the feed. If it isn't, set {skip}."
_NO_SUM, _MAY_BE_A_SUM, _MAY_BE_A_NOTE = _REJECTING = (
    f"The row is labelled like a total, but no column adds up to it. {_BOTH_KEYS}",
    f"The row holds the sum of others, but that doesn't prove it a total. {_BOTH_KEYS}",
    f"The line stands below a total, and may be a note. {_BOTH_KEYS}",
)


class Fates:
    """The verdicts on a file's suspects, which depend on whether a total ends the table."""

    def __init__(self, found: list[Comparison], summed: list[int], first_lost: int, file: WholeFile) -> None:
        """Take the suspects in order, the summed columns' positions, and the first line that is in no sum."""
        self._positions, self._file, self._lines = summed, file, defaultdict[str, list[int]](list)
        self.doubt: str | None = None
        if totals := [c for c in found if c.match or c.suspect.is_only_a_label or c.suspect.has_bare_label]:
            self._judge(found, totals, first_lost)
        reasons = dict.fromkeys(_REJECTING, "totals_row")
        self.verdicts = [Verdict(lines, why, reasons.get(why)) for why, lines in self._lines.items()]

    def _judge(self, found: list[Comparison], totals: list[Comparison], first_lost: int) -> None:
        last, has_strong_sum = totals[-1], any(one.match and one.match.is_strong for one in totals)
        notes = notes_below(last.suspect.line, last.suspect.figure_positions, self._file)
        is_control_total = notes is not None and last.suspect.has_bare_label and not last.suspect.says_all
        self.doubt = self._disagreement(last) if is_control_total and last.suspect.line < first_lost else None
        # A lone small sum with a date beside it may well be that day's last row.
        is_dated = any(map(looks_like_a_date_or_code, last.suspect.cells))
        is_weak = len(totals) == 1 and is_dated and not has_strong_sum
        is_closed = bool(self.doubt or (notes is not None and last.is_proved and not is_weak))
        for one in found:
            if one is last and self.doubt:
                self._lines["the closing total"].append(one.suspect.line)
            elif one.match and one.is_proved and (is_closed or one.is_first):
                why = f"a total, as the column {self._name(one.match.column)} adds up to it"
                why += "" if one.match.is_exact else " within rounding"
                self._lines[why].append(one.suspect.line)
            elif one.match or one.suspect.is_only_a_label or (has_strong_sum and not is_closed):
                self._lines[_MAY_BE_A_SUM if one.match else _NO_SUM].append(one.suspect.line)
        for line, is_sure in (notes or {}).items():
            if is_closed or (is_sure and (last.match or last.suspect.is_only_a_label)):
                self._lines["a note below the total" if is_closed and is_sure else _MAY_BE_A_NOTE] += [line]

    def _disagreement(self, total: Comparison) -> str | None:
        """Say how the rows contradict a closing total. A column with an unreadable value proves nothing."""
        line, sums, header = total.suspect.line, total.summed, self._file.columns
        is_whole = len(total.suspect.cells) >= header.named
        wrong = sums.out_of_span(total.figures) & is_whole if total.match else sums.provable(total.figures)
        # pandas' index has no name, and is no figure.
        named = [n for n, at in enumerate(self._positions) if wrong[n] and header.cells[at].strip()]
        if not named:
            return None
        stated, found = sums.beside(total.figures, named[-1])
        fault = f"The rows don't add up to the {self._name(named[-1])} of the total on line {line}"
        if is_whole and not self._file.feed.sensitive_columns:
            fault += f": it says {stated:,.15g}, and they make {found:,.15g}"
        if stated and round(found / stated, 9) in (2, 3, 4):
            return f"{fault}. That is a multiple of it, so some rows are likely subtotals."
        return f"{fault}. Rows may be missing. If it is no sum, {advice_to_skip_from(line, self._file)}."

    def _name(self, column: int) -> str:
        return repr(self._file.columns.label(self._positions[column], self._file.feed))
