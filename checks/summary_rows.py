"""How often the reader misjudges a summary row, for the cut-offs in data/files/summaries.py.

    python -m checks.summary_rows [RUNS]

Each entry is the percentage of random tables that lose an observation (or get a needless caution),
or that keep a summary (with no caution). The columns move `_COINCIDENCE`, of which the allowances
for words, blank rows and blank labels are multiples.
"""

import sys
from collections.abc import Callable
from unittest.mock import patch

import numpy as np

from sumsq.data.about import About
from sumsq.data.files import summaries
from sumsq.data.files.records import split

CUT_OFFS = (1e-6, 1e-4, 1e-2)
# The rows of a sheet, each with whether it is an observation. A blank row has no cells.
Sheet = list[tuple[list[str], bool]]


class Study:
    """Three groups of 3 to 12 rows, with 1 to 4 columns whose SD is 2 to 2,000 last digits."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.decimals = int(rng.integers(4))
        shape = (3, rng.integers(3, 13), rng.integers(1, 5))
        means = rng.choice([0, 10]) + rng.normal(0, 1, (3, 1, 1))
        self.groups = rng.normal(means, 2, shape).round(self.decimals)
        self.all = np.concatenate(self.groups)

    def cells(self, values: np.ndarray) -> list[str]:
        return [f"{value:.{self.decimals}f}" for value in values]

    def rows(self, label: Callable[[int, int], list[str]]) -> Sheet:
        """The observations, labelled from their group and their position in the table."""
        size = self.groups.shape[1]
        return [(label(at // size, at) + self.cells(row), True) for at, row in enumerate(self.all)]

    def summary(self, labels: list[str], values: np.ndarray) -> Sheet:
        return [(labels + self.cells(values), False)]


def unlabelled(study: Study) -> Sheet:
    return study.rows(lambda *_: [])


def by_id(study: Study) -> Sheet:
    return study.rows(lambda _, at: [f"s{at}"])


def by_group(study: Study) -> Sheet:
    return study.rows(lambda group, _: ["abc"[group]])


def last_called(sheet: Sheet, label: str) -> Sheet:
    return [*sheet[:-1], ([label, *sheet[-1][0][1:]], True)]


def subtotalled(study: Study, word: str) -> Sheet:
    rows, size = study.rows(lambda group, at: [f"s{at}", "abc"[group]]), study.groups.shape[1]
    sheet: Sheet = []
    for at, group in enumerate(study.groups):
        sheet += rows[at * size : (at + 1) * size] + study.summary([word, "abc"[at]], group.mean(0))
    return sheet


BLANK: Sheet = [([], False)]
OBSERVATIONS: dict[str, Callable[[Study], Sheet]] = {
    "numbers alone": unlabelled,
    "ids": by_id,
    "a last subject with the initials SD": lambda s: last_called(by_id(s), "SD"),
    "a last row with no label": lambda s: last_called(by_group(s), ""),
    "a last group of one": lambda s: last_called(by_group(s), "blank"),
    "a last group of one, called Total": lambda s: last_called(by_group(s), "Total"),
    "a level called average": lambda s: s.rows(lambda _, at: [("low", "high", "average")[at % 3]]),
    "a blank row above the last": lambda s: unlabelled(s)[:-1] + BLANK + unlabelled(s)[-1:],
}
SUMMARIES: dict[str, Callable[[Study], Sheet]] = {
    "Total": lambda s: by_group(s) + s.summary(["Total"], s.all.sum(0)),
    "Mean": lambda s: by_group(s) + s.summary(["Mean"], s.all.mean(0)),
    "Mean under ids": lambda s: by_id(s) + s.summary(["Mean"], s.all.mean(0)),
    "Mean and SD under ids": lambda s: (
        by_id(s) + s.summary(["Mean"], s.all.mean(0)) + s.summary(["SD"], s.all.std(0, ddof=1))
    ),
    "a mean with no label": lambda s: by_group(s) + s.summary([""], s.all.mean(0)),
    "a mean under a blank row": lambda s: unlabelled(s) + BLANK + s.summary([], s.all.mean(0)),
    "an unmarked mean": lambda s: unlabelled(s) + s.summary([], s.all.mean(0)),
    "a Mean under each group": lambda s: subtotalled(s, "Mean"),
    "a mean with no id under each group": lambda s: subtotalled(s, ""),
}


def judged(sheet: Sheet) -> tuple[bool, bool]:
    """Whether a row is misjudged, and whether a caution is needless or missing."""
    text, about = "".join(",".join(cells) + "\n" for cells, _ in sheet), About()
    rows = split(text.encode(), 0, ",", str).grid()
    kept = set(summaries.without_summaries(rows, about, str).first.tolist())
    observed = {at for at, (_, is_observation) in enumerate(sheet) if is_observation}
    cautioned = any(note.severity == "caution" for note in about.notes.values())
    return kept != observed, cautioned != bool(kept - observed)


def percentages(layout: Callable[[Study], Sheet], cut_off: float, runs: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    with patch.object(summaries, "_COINCIDENCE", cut_off):
        return 100 * np.mean([judged(layout(Study(rng))) for _ in range(runs)], axis=0)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2000
    for title, layouts in ("Loses an observation", OBSERVATIONS), ("Keeps a summary", SUMMARIES):
        print(f"\n{title:<36}", *(f"{each:>14g}" for each in CUT_OFFS))
        for name, layout in layouts.items():
            found = (percentages(layout, each, runs) for each in CUT_OFFS)
            print(f"{name:<36}", *(f"{wrong:7.2f} ({cautions:4.1f})" for wrong, cautions in found))
