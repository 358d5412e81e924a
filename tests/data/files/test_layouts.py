"""A random tidy table, laid out as people keep them, gives the tidy table's F."""

import csv
from dataclasses import dataclass, field

import numpy as np
import pytest
import xlsxwriter
from scipy.stats import f_oneway

import sumsq as sq
from sumsq.notes import Option

WORDS = ["sham", "drug", "wild type", "Témoin", "None", "SD", "average", "10-05-05", "x^2", "KO"]


@dataclass
class Sheet:
    """Rows of cells, the ranges to merge in a workbook, and how to get at the long form."""

    rows: list
    merges: list = field(default_factory=list)
    stack: list | None = None
    hints: dict = field(default_factory=dict)


def tidy(rng):
    """For each group, a row of replicates for each day."""
    names = rng.choice(WORDS, rng.integers(2, 5), replace=False).tolist()
    shape, scale = (rng.integers(4, 9), rng.integers(2, 5)), 10.0 ** rng.integers(0, 3)
    return {g: (rng.normal(20 + at, 3, shape) * scale).round(2) for at, g in enumerate(names)}


def long(groups):
    return [["g", "y"], *([g, y] for g, ys in groups.items() for y in ys.ravel().tolist())]


def labels_once(groups, merged):
    rows, size = long(groups), next(iter(groups.values())).size
    rows[1:] = [[None if at % size else g, y] for at, (g, y) in enumerate(rows[1:])]
    merges = [(top, 0, top + size - 1, 0) for top in range(1, len(rows), size)]
    return Sheet(rows, merges) if merged else Sheet(rows, hints={"fill": "g"})


def replicates(groups, heading, under=None, merged=False, days=True):
    """`heading` and `under` give the header's cells from a group and a replicate's number."""
    height, count = next(iter(groups.values())).shape
    cells = [(g, at) for g in groups for at in range(count)]
    rows = [["day", *(heading(g, at) for g, at in cells)]]
    rows += [[None, *(under(g, at) for g, at in cells)]] if under else []
    rows += [[f"d{row}", *(groups[g][row, at] for g, at in cells)] for row in range(height)]
    merges = [(0, at, 0, at + count - 1) for at in range(days, len(cells), count)] * merged
    return Sheet([row[not days :] for row in rows], merges, list(groups))


def once(g, at):
    return None if at else g


def summarised(groups, words, gap, digits):
    columns = np.array([ys.ravel() for ys in groups.values()]).T
    n, sd = len(columns), columns.std(0, ddof=1)
    rows = [["id", *groups], *([f"s{at}", *row] for at, row in enumerate(columns.tolist()))]
    rows += [[]] * gap
    found = {"Mean": columns.mean(0), "SD": sd, "SEM": sd / n**0.5, "Sum": columns.sum(0)}
    for word, values in (found | {"n": np.full(len(sd), n)}).items():
        rows.append([word if words else None, *values.round(digits).tolist()])
    return Sheet(rows if words else [row[1:] for row in rows], stack=list(groups))


def subtotalled(groups):
    rows = [["id", "g", "y"]]
    for g, ys in groups.items():
        rows += [[f"s{len(rows) + at}", g, y] for at, y in enumerate(ys.ravel().tolist())]
        rows.append(["Mean", g, round(ys.mean(), 3)])
    return Sheet(rows)


def surveyed(groups):
    head, *rows = long(groups)
    described = [["Which arm were you in?", "How long did it take?"]]
    return Sheet([head, *described, ['{"ImportId":"g"}', '{"ImportId":"QID1"}'], *rows])


def side_by_side(groups):
    rows = long(groups)
    rows = [[g, y if g == "g" else y + at % 5, None, g, y] for at, (g, y) in enumerate(rows)]
    return Sheet(rows, hints={"range": f"D1:E{len(rows)}"})


def with_extra(groups, value, **hints):
    head, *rows = long(groups)
    return Sheet([head, rows[0], [rows[0][0], value], *rows[1:]], hints=hints)


LAYOUTS = {
    "tidy": lambda groups: Sheet(long(groups)),
    "merged down": lambda groups: labels_once(groups, merged=True),
    "written once": lambda groups: labels_once(groups, merged=False),
    "merged replicates": lambda groups: replicates(groups, once, merged=True),
    "blank headers": lambda groups: replicates(groups, once),
    "blank headers alone": lambda groups: replicates(groups, once, days=False),
    "repeated headers": lambda groups: replicates(groups, lambda g, _: g),
    "two rows": lambda groups: replicates(groups, once, lambda _, at: "wxyz"[at]),
    "two rows typed": lambda groups: replicates(groups, lambda g, _: g, lambda _, at: "wxyz"[at]),
    "merged two rows": lambda groups: replicates(groups, once, lambda _, at: "wxyz"[at], True),
    "Prism Y1": lambda groups: replicates(groups, once, lambda _, at: f"Y{at + 1}"),
    "Prism 1": lambda groups: replicates(groups, once, lambda _, at: at + 1),
    "Prism 1 alone": lambda groups: replicates(groups, once, lambda _, at: at + 1, days=False),
    "Prism A:Y1": lambda groups: replicates(
        groups, once, lambda g, at: f"{'ABCD'[list(groups).index(g)]}:Y{at + 1}"
    ),
    "excluded value": lambda groups: with_extra(groups, "9.9*"),
    "error cell": lambda groups: with_extra(groups, "#VALUE!"),
    "missing code": lambda groups: with_extra(groups, -999, missing=-999),
    "survey": surveyed,
    "summaries": lambda groups: summarised(groups, words=True, gap=0, digits=2),
    "summaries apart": lambda groups: summarised(groups, words=False, gap=1, digits=2),
    "summaries unmarked": lambda groups: summarised(groups, words=False, gap=0, digits=9),
    "subtotals": subtotalled,
    "side by side": side_by_side,
}


def saved(sheet, path, title):
    rows = [["Trial 4"], []] * title + sheet.rows
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path
    with xlsxwriter.Workbook(path) as book:
        cells = book.add_worksheet()
        for top, left, bottom, right in sheet.merges:
            cells.merge_range(top + 2 * title, left, bottom + 2 * title, right, "")
        for at, row in enumerate(rows):
            cells.write_row(at, 0, row)
    return path


CASES = [(name, kind) for name in LAYOUTS for kind in ("csv", "xlsx")[name.startswith("merged") :]]


@pytest.mark.parametrize(("layout", "kind"), CASES)
def test_a_layout_gives_the_tidy_f(layout, kind, tmp_path, seeds=6):
    for seed in range(seeds):
        groups = tidy(np.random.default_rng([seed, len(layout)]))
        sheet = LAYOUTS[layout](groups)
        path = saved(sheet, tmp_path / f"{seed}.{kind}", seed % 2 and "range" not in sheet.hints)
        # Two header rows need the names, to know that the lower is of no interest.
        routes = [] if "two rows" in layout else [sq.read(path, **sheet.hints)]
        for data in routes if sheet.hints else [path, *routes]:
            data = sq.stack(data, sheet.stack, "g", "y") if sheet.stack else data
            table, values = sq.anova("y ~ g", data), [ys.ravel() for ys in groups.values()]
            assert table["f"][0] == pytest.approx(f_oneway(*values).statistic), seed
            assert table["df"][-1] == sum(map(len, values)) - 1, seed


@pytest.mark.parametrize("layout", ["written once", "side by side", "missing code"])
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_refusal_offers_the_hint_that_reads_the_file(layout, kind, tmp_path):
    groups = tidy(np.random.default_rng(1))
    sheet = LAYOUTS[layout](groups)
    path = saved(sheet, tmp_path / f"sheet.{kind}", False)
    with pytest.raises(sq.DataError) as refusal:
        sq.anova("y ~ g", path)
    offered = [part for part in refusal.value.parts if isinstance(part, Option)]
    ((name, hint),) = sheet.hints.items()
    assert Option(name, hint if name == "range" else [hint]) in offered
    # The last says that these are data.
    as_data = sq.read(path, **{offered[-1].name: offered[-1].value})
    assert as_data.height == len(sheet.rows) - 1
    assert layout != "missing code" or len(sq.anova("y ~ g", as_data)) == 3


@pytest.mark.parametrize("decimals", [0, 1, 2])
@pytest.mark.parametrize("shape", ["wide", "ids", "gaps", "lost labels"])
def test_observations_are_not_taken_for_summaries(decimals, shape, tmp_path, runs=25):
    rng = np.random.default_rng(decimals)
    for _ in range(runs):
        values = rng.normal(5, 1.5, (rng.integers(4, 30), rng.integers(1, 4))).round(decimals)
        rows, head = values.tolist(), [f"y{at}" for at in range(values.shape[1])]
        if shape == "ids":
            rows = [[f"{chr(65 + at // 5)}{at}", *row] for at, row in enumerate(rows)]
            rows[-1][0] = "SD"
        elif shape != "wide":
            rows = [[f"g{at // 4}", *row] for at, row in enumerate(rows)]
            rows[-1][0] = None if shape == "lost labels" else rows[-1][0]
        if shape == "gaps":
            rows = [
                each for at, row in enumerate(rows) for each in ([row] if at % 4 else [[], row])
            ]
        path = saved(Sheet([["g"] * (shape != "wide") + head, *rows]), tmp_path / "a.csv", False)
        assert sq.read(path).height == len(values)


def test_replicates_in_a_formula_point_to_stack(write):
    path = write("g,y,y\na,1,2\na,2,4\nb,5,6\nb,7,9\n")
    for data in (path, sq.read(path)):
        with pytest.raises(sq.DataError, match=r"stack\(\['y'\]\).*'y_1' or 'y_2'"):
            sq.fit("y ~ g", data)
        assert sq.fit("y_2 ~ g", data).describe()["mean"] == [3, 7.5]
    assert sq.stack(path, ["y"], ["what", "rep"], sep="_")["rep"].to_list() == ["1", "2"] * 4


def test_numbers_beside_a_column_are_not_left_out_without_a_word(write):
    frame = sq.read(write("g,y,\na,1,1.5\na,2,\nb,5,\nb,7,\nb,6,\n"))
    assert frame.columns == ["g", "y", "column_3"]
    assert "under C1 have no name" in frame.notes[0]


def test_a_blank_column_may_part_one_table(write):
    path = write("id,pre,,post\na,1,,2\nb,2,,5\nc,4,,3\n")
    assert sq.stack(path, ["pre", "post"])["value"].to_list() == [1, 2, 2, 5, 4, 3]


def test_places_are_the_file_s_own_after_stacking(write):
    path = write("Log\n\nred,blue\n1.5,2\n\n2.5,0\n3,5\n")
    with pytest.raises(sq.DataError, match="line 6, column 'blue'"):
        sq.fit("log(value) ~ name", sq.stack(path, ["red", "blue"]))
    changed = sq.read(path)
    changed[0, "blue"] = 0
    with pytest.raises(sq.DataError, match="row 1"):
        sq.fit("log(blue) ~ red", changed)


DAYS = "a,1.1,1.2,2.1,2.2\nb,1.3,1.5,2.5,2.8\nc,1.0,1.7,2.9,3.1\n"
READ_AS = {
    "numbers as the lower header": ("id,Pre,,Post,\n,0,6,0,6\n" + DAYS, "Post_6", 3),
    "a unit beside subheads": ("id,Pre,,Post,\nday,1,2,1,2\n" + DAYS, "Post_2", 3),
    "a sparse replicate": ("g,y,,\na,1,2,3\nb,2,4,\nc,3,5,\nd,1,7,\n", "y_3", 4),
    "a row of units": ("g,y\n-,kg\na,1\na,2\nb,4\n", "y", 3),
    "a bare mean": ("y\n4.12\n5.31\n6.07\n4.45\n5.52\n5.094\n", "y", 5),
    "bare sums": ("x,y\n1,2\n2,3\n3,5\n4,7\n10,17\n", "y", 4),
    "extremes": ("id,y\na,1.2\nb,1.9\nc,1.4\nd,1.7\nMin,1.2\nMax,1.9\nMean,1.55\n", "y", 4),
    "groups of two sizes": ("x,y\n1.2,2.3\n1.9,2.8\n1.4,2.1\n1.7,2.9\n,2.5\n,2.6\n", "y", 6),
    "a code fence": ("```csv\ng,y\na,1\nb,2\n```\n", "y", 2),
}


@pytest.mark.parametrize("name", READ_AS)
def test_the_last_column_and_the_rows_that_are_read(name, write):
    text, last, height = READ_AS[name]
    frame = sq.read(write(text))
    assert (frame.columns[-1], frame.height) == (last, height)


def test_doses_written_once_are_refused_as_a_slope(write):
    with pytest.raises(sq.DataError, match=r"fill=\['dose'\]"):
        sq.fit("y ~ dose", write("dose,y\n0,1\n,2\n10,4\n,6\n20,7\n,9\n"))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (",Day,,\nMouse,0,7,14\n1,9,8,7\n2,5,6,7\n3,4,4,5\n", ["Mouse", "Day_0", "Day_7"], 3),
        ("g,Day,,\n,0,7,14\nA,20,21,22\nA,19,20,23\nB,21,25,29\n", ["g", "Day_0", "Day_7"], 3),
        (",mg,\ng,100,10\nA,2,3\nA,1,2\nB,2,5\nB,4,4\n", ["g", "mg_100", "mg_10"], 4),
        ("g,y,y,y\nRaw,1,2,5\nLow,2.5,3.5,2.5\nMid,4.5,5.5,3\n", ["g", "y_1", "y_2"], 3),
        (",y,,\nRaw,3.1,3.4,3.9\n1,4,5,6\n10,5,5,6\n100,7,6,6\n", ["column_1", "y_1", "y_2"], 4),
        (",y,,\nControl,1,3,9\n1,4,5,6\n10,5,5,6\n100,7,6,6\n", ["column_1", "y_1", "y_2"], 4),
        (",Day,,\nArm,0,.5,1\na,9,8,7\na,5,6,7\nb,4,4,5\nb,3,4,1\n", ["Arm", "Day_0", "Day_.5"], 4),
        ("Day,Day,Day\n0,7,14\n9.1,8.2,7\n5,6.5,7.1\n4.4,4,5.2\n", ["Day_0", "Day_7", "Day_14"], 3),
        ("y,y,y\n2,7,14\n9,8,7\n5,6,7\n4,4,5\n", ["y_1", "y_2", "y_3"], 4),
        ("y,y,y\n100,100,100\n9.1,8,7\n5,6.5,7\n4,4,5.2\n", ["y_1", "y_2", "y_3"], 4),
        (",y,,\nm1,1,2,3\nm2,9,8,7\nm3,5,6,7\nm4,4,4,5\n", ["column_1", "y_1", "y_2"], 4),
    ],
)
def test_a_series_under_one_name_may_be_names(write, text, names, rows):
    frame = sq.read(write(text))
    assert (frame.columns[:3], frame.height) == (names, rows)
    assert sq.stack(write(text), [names[-1].partition("_")[0]]).height % rows == 0


@pytest.mark.parametrize("labels", ["1234", "aabb"])
@pytest.mark.parametrize("footer", [",,,\nNote: in grams,,,\n", "Mean,5.25,5.5,5\n"])
def test_a_footer_does_not_make_the_series_an_observation(write, labels, footer):
    rows = ",Day,,\nMouse,0,7,14\n{},9,8,7\n{},5,6,7\n{},4,4,5\n{},3,4,1\n".format(*labels)
    assert sq.read(write(rows + footer))["Day_7"].to_list() == [8, 6, 4, 4]


@pytest.mark.parametrize(
    ("numbers", "other", "kept"),
    [("0 6 24 48", "1", True), ("1 2 3 7", "1", False), ("3 8 24 48", "a", False)],
)
def test_unnamed_times_are_not_row_numbers(write, numbers, other, kept):
    text = ",x,y\n" + "".join(f"{each},{other},{each}.5\n" for each in numbers.split())
    assert ("column_1" in sq.read(write(text)).columns) == kept
