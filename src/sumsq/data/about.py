"""What a file says beside its values, and the codes that it holds in place of missing ones."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from sumsq.data.names import folded
from sumsq.errors import DataError
from sumsq.notes import Note, Option, Part
from sumsq.words import label, listing, quoted

if TYPE_CHECKING:
    from sumsq.data.source import Batch

# -9, 99, -999, 9998, 8888, -99.9 and the like.
_CODE = re.compile(r"-[789]|-?(9+[6-9]|77+|88+|99+\.9+)")
_NON_ANSWER = re.compile(
    r"refus|declin|n.?t know|\bdk\b|no (answer|response)|not (appl|answ|ask|stat|ascert)|inappl"
    r"|^n/?a$|missing|skipped|prefer not",
    re.IGNORECASE,
)
# Among hundreds of outcomes some would end in a 99 by chance, so they are judged as one column.
_MOST_JUDGED_APART = 50
# Fewer values than this show no range to be far from.
_LEAST_VALUES = 3


@dataclass(eq=False)
class About:
    """`keep` is the values and columns that the user vouches for, and `notes` are by topic.

    `replicates` has the columns under each shared name. A column in `unusable` is refused in
    those words. So is one that is `written_once`, which is told whether it is used as labels.
    The names were found at the places in `header`, after the rows `above`: each a place and text.
    """

    keep: Sequence[str] = ()
    notes: dict[str, Note] = field(default_factory=dict)
    variable_labels: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    replicates: dict[str, list[str]] = field(default_factory=dict)
    unusable: dict[str, tuple[Part, ...]] = field(default_factory=dict)
    written_once: Callable[[str, bool], bool] | None = None
    header: Sequence[str] = ()
    above: list[tuple[str, str]] = field(default_factory=list)
    cleared: set[str] = field(default_factory=set, init=False)

    def vouched(self, *texts: str) -> bool:
        """Whether the user has said that one of these values, or columns, is data as it stands."""
        return any(folded(kept) in map(folded, texts) for kept in self.keep)

    def screened(
        self,
        batches: Iterator["Batch"],
        numbers: Sequence[str],
        labels: Sequence[str],
        place: Callable[[int], str],
    ) -> Iterator["Batch"]:
        """The batches. Codes are judged after the last, against the whole of their column."""
        for name in (*numbers, *labels):
            if name in self.unusable and not self.vouched(name):
                raise DataError(*self.unusable[name])
        used = dict.fromkeys(numbers, False) | dict.fromkeys(labels, True)
        once = [name for name in used if self.written_once and self.written_once(name, used[name])]
        if blank := [name for name in once if not self.vouched(name)]:
            raise DataError(
                f"The labels of {listing(map(quoted, blank))} are written once, above blanks, so "
                "most rows would be dropped. If each holds for the rows under it, give ",
                *(Option("fill", blank), "; if those rows have none, ", Option("keep", blank), "."),
            )
        spans = {name: _CodeRange() for name in numbers if name not in self.cleared}
        start = 0
        for batch in batches:
            for name, span in spans.items():
                column = cast("pl.Series", batch.numbers[name])
                span.add(column, start, self.value_labels.get(name, {}))
            start += batch.height
            yield batch
        for name, span in spans.items():
            if span.codes and not self.vouched(name):
                beside = list(spans.values()) if len(spans) > _MOST_JUDGED_APART else [span]
                self._refuse_codes(name, span.codes, beside, place)
        self.cleared.update(spans)

    def _refuse_codes(
        self,
        name: str,
        rows: dict[float, int],
        rest: list["_CodeRange"],
        place: Callable[[int], str],
    ) -> None:
        low, high = min(span.low for span in rest), max(span.high for span in rest)
        judged = sum(span.count for span in rest) >= _LEAST_VALUES
        meanings, shown = self.value_labels.get(name, {}), {}
        for code in sorted(rows):
            meaning = meanings.get(code, "")
            # A long code is seldom a measurement, so it need not be as far out as 99 must.
            far = max(low - code, code - high) > (high - low) * (2 if abs(code) < 100 else 1)
            far = (far and (low < high or abs(code) > 100)) or (code <= -99 and low >= 0)
            if ((far and judged) or _NON_ANSWER.search(meaning)) and not self.vouched(label(code)):
                shown[code] = label(code) + (f" ({quoted(meaning)})" if meaning else "")
        if shown:
            codes = [int(code) if code.is_integer() else code for code in shown]
            raise DataError(
                f"{quoted(name)} holds {listing(shown.values(), most=20)}, first in "
                f"{place(min(rows[code] for code in shown))}, unlike the rest of its values. For "
                "codes that mean missing, read the file with ",
                *(Option("missing", codes), "; for true values, ", Option("keep", codes), "."),
            )


@dataclass
class _CodeRange:
    """The first row of each value that may be a code, and the range and count of the others."""

    codes: dict[float, int] = field(default_factory=dict)
    low: float = math.inf
    high: float = -math.inf
    count: int = 0

    def add(self, column: pl.Series, start: int, meanings: Mapping[Any, str]) -> None:
        """Take codes off either end of the column until both ends are ordinary values."""
        rest = column
        while (least := rest.min()) is not None:
            ends = cast("list[float]", [least, rest.max()])
            # Rounding gives a single-precision -99.9 its spelling.
            short = {
                end: f"{end:.{7 if end % 1 else 15}g}"
                for end in ends
                if abs(end) >= 7 or end in meanings
            }
            codes = [end for end in short if end in meanings or _CODE.fullmatch(short[end])]
            if not codes:
                self.low, self.high = min(self.low, ends[0]), max(self.high, ends[1])
                self.count += len(rest) - rest.null_count()
                return
            code = float(codes[0] if codes[0] in meanings else short[codes[0]])
            self.codes.setdefault(code, start + (column == codes[0]).arg_true()[0])
            rest = rest.filter(rest != codes[0])
