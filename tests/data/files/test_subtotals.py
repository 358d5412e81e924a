import numpy as np
import polars as pl
import pytest

import sumsq as sq

GROUPS = {"low": [4.1, 5.3, 6.0, 4.4], "mid": [6.2, 7.9, 7.1], "high": [9.4, 8.8, 10.3, 9.9]}


def sheet(*summaries, groups=GROUPS):
    """Each group's rows, then for each of `summaries` a row made from its name and values."""
    lines = ["id,g,y"]
    for name, values in groups.items():
        lines += [f"s{len(lines) + at},{name},{value}" for at, value in enumerate(values)]
        lines += [summary(name, values) for summary in summaries]
    return "\n".join(lines) + "\n"


def total(name, values):
    return f",{name} Total,{sum(values):.6g}"


def mean(name, values):
    return f"Mean,{name},{np.mean(values):.2f}"


SHEETS = {
    "a spreadsheet's own": sheet(total),
    "in an unused column": sheet(mean),
    "two under each group": sheet(mean, lambda name, values: f"SD,{name},{np.std(values):.2f}"),
    "with no word": sheet(lambda name, values: f",{name},{np.mean(values):.3f}"),
    "decimal commas": sheet(total).replace(",", ";").replace(".", ","),
    "with a grand total": sheet(total) + f",Grand Total,{sum(map(sum, GROUPS.values())):.6g}\n",
}


@pytest.mark.parametrize("name", SHEETS)
def test_subtotals_are_left_out(name, write):
    want = sq.anova("y ~ g", write(sheet()))["ss"]
    for data in (path := write(SHEETS[name]), sq.read(path)):
        table = sq.anova("y ~ g", data)
        assert table["ss"] == pytest.approx(want)
        assert any("summary rows" in note and "line 6" in note for note in table.notes)


def test_subtotals_of_small_counts(write):
    assert sq.read(write(sheet(total, groups={"a": [4, 5, 6], "b": [7, 8, 9]}))).height == 6


def test_subtotals_in_a_workbook(write, tmp_path):
    pl.read_csv(write(sheet(total))).write_excel(path := tmp_path / "data.xlsx")
    assert "row 6, row 10 and row 15" in sq.fit("y ~ g", path).notes[0]


def test_subtotals_far_down_a_long_file(write):
    groups = dict(
        zip("abcd", np.random.default_rng(0).normal(9, 1, (4, 300)).round(2), strict=True)
    )
    assert sq.read(write(sheet(total, groups=groups))).height == 1200


def test_a_row_that_is_kept_is_an_observation(write):
    assert sq.read(write(sheet(mean)), keep="Mean").height == 14


def test_a_word_that_the_numbers_do_not_bear_out_is_kept_with_a_caution(write):
    fit = sq.fit("y ~ g", write(sheet() + ",Total,50.5\n"))
    assert fit.stats()["n"] == [12]
    assert "'Total' in line 13 is taken as an observation" in fit.notes[0]


def test_subtotals_that_no_fit_would_use_are_dropped(write):
    text = sheet(lambda _, values: f"Total,,{sum(values):.6g}")
    assert sq.anova("y ~ g", write(text))["ss"] == sq.anova("y ~ g", write(sheet()))["ss"]


@pytest.mark.parametrize("subjects", [2, 4, 12, 60])
@pytest.mark.parametrize("decimals", [0, 1, 3])
def test_a_level_called_average_is_data(subjects, decimals, write):
    """Its dose is the mean of the others', and its ratings often are."""
    rng = np.random.default_rng(subjects)
    data = {"id": np.arange(subjects).repeat(3), "g": ["low", "high", "average"] * subjects}
    data["dose"] = [10, 30, 20] * subjects
    for _ in range(20):
        y = (rng.normal(size=3 * subjects) + np.tile([2, 6, 4], subjects)).round(decimals)
        text = pl.DataFrame({**data, "y": y}).write_csv(float_precision=decimals)
        assert sq.anova("y ~ g", write(text)).row("Total")["df"] == 3 * subjects - 1


@pytest.mark.parametrize("right", ["g", "g + numeric(bonus)"])
def test_a_column_that_is_mostly_zero_proves_nothing(right, write):
    rng = np.random.default_rng(0)
    for _ in range(30):
        data = {"g": rng.choice(["hip", "Total knee"], 60, p=[0.9, 0.1]), "y": rng.normal(size=60)}
        data["g"][:2] = "Total knee", "hip"
        data["bonus"] = np.where(np.arange(60) % 13 == rng.integers(13), 2500, 0)
        assert sq.fit(f"y ~ {right}", write(pl.DataFrame(data).write_csv())).stats()["n"] == [60]


def test_a_dose_that_is_the_mean_of_the_others_proves_nothing(write):
    text = "g,dose,y\nlow,10.00,1\nhigh,50.00,2\naverage,30.00,7\n"
    text += "low,20.00,2\nhigh,60.00,4\naverage,40.00,9\n"
    assert sq.fit("y ~ g + numeric(dose)", write(text)).stats()["n"] == [6]


def test_a_level_called_n_is_no_count(write):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"plate": np.repeat(list("klmnop"), 6), "y": rng.integers(19, 27, 36)})
    assert sq.read(write(data.write_csv())).height == 36


@pytest.mark.parametrize("label", ["Mean", "Promedio general", ""])
def test_a_mean_under_a_long_table(label, write):
    values = np.random.default_rng(0).normal(50, 5, (900, 2)).round(1)
    rows = "".join(f"s{at},{a},{b}\n" for at, (a, b) in enumerate(values))
    frame = sq.read(write(f"id,a,b\n{rows}{label},{values[:, 0].mean()},{values[:, 1].mean()}\n"))
    assert (frame.height, "line 902" in frame.notes[0]) == (900, True)


LONG = dict(zip("abc", np.random.default_rng(1).normal(9, 1, (3, 900)).round(2), strict=True))
LATE = {
    "a word": mean,
    "a word in the label": total,
    "a blank id": lambda name, values: f",{name},{np.mean(values):.3f}",
}


@pytest.mark.parametrize("kind", LATE)
@pytest.mark.parametrize("note", ["", "\nSource: lab book\n"])
def test_subtotals_that_start_below_the_first_rows(kind, note, write):
    want = sq.anova("y ~ g", write(sheet(groups=LONG)))
    table = sq.anova("y ~ g", write(sheet(LATE[kind], groups=LONG) + note))
    assert (table["df"], table["ss"]) == (want["df"], pytest.approx(want["ss"]))
    assert any("line 902, line 1803 and line 2704" in note for note in table.notes)


@pytest.mark.usefixtures("small_blocks")
def test_subtotals_in_a_file_of_several_blocks_are_not_counted_without_a_word(write):
    path = write(sheet(mean, groups=LONG))
    assert "'Mean' in line 2704 is taken as an observation" in sq.fit("y ~ g", path).notes[0]
    assert sq.read(path, range="A:C").height == 2700


def test_coarse_subtotals_that_all_match_get_a_caution(write):
    groups = {"a": [4, 5, 7, 3], "b": [6, 9, 7, 8], "c": [2, 5, 3, 3]}
    text = sheet(lambda name, values: f"Mean,{name},{np.mean(values):.0f}", groups=groups)
    fit = sq.fit("y ~ g", write(text))
    assert fit.stats()["n"] == [15]
    assert any("'Mean' in line 16 is taken as an observation" in note for note in fit.notes)


def test_a_coarse_mean_under_a_blank_row_gets_a_caution(write):
    frame = sq.read(write("y\n4.1\n5.3\n7.9\n3.2\n10.4\n\n6.2\n"))
    assert frame.height == 6
    assert "row in line 8 is taken as an observation" in frame.notes[0]


def test_subtotals_that_start_in_the_first_rows_have_one_note(write):
    groups = {name: values[:300] for name, values in LONG.items()}
    (note,) = sq.read(write(sheet(total, groups=groups))).notes
    assert "3 summary rows" in note


@pytest.mark.parametrize(
    ("text", "footer"),
    [
        ("b,trt,y\n1,O,2\n1,P,6\n1,K,5\n1,N,6\n2,O,6\n2,P,6\n2,K,3\n2,N,5\n", "Mean,,4.875\n"),
        ("g,y\nlow,1\naverage,7\nhigh,9\nlow,2\nhigh,8\naverage,5\n", "Mean,5.333\nSD,3.266\n"),
        (
            "trt,y\na,8.8\na,11.6\na,8.9\nb,9.7\nb,11.5\nb,9.2\nc,10.1\nc,9.7\nc,8.2\nblank,1.1\n",
            "\nMean,8.88\nSD,2.9461\n",
        ),
        ("id,y\n1,2\n2,3\n3,4\n4,1\n5,5\n", "Mean,3\n"),
    ],
    ids=["a level N", "a level average", "a blank near the SD", "whole numbers under ids"],
)
def test_a_summary_is_found_under_observations_that_look_like_one(write, text, footer):
    assert sq.read(write(text + footer)).rows() == sq.read(write(text)).rows()


@pytest.mark.parametrize("seed", range(10))
def test_coarse_subtotals_above_a_grand_mean_are_left_out_or_get_a_caution(write, seed):
    values, text = np.random.default_rng(seed).integers(1, 12, (3, 4)), "g,y\n"
    for group, own in zip("abc", values, strict=True):
        text += "".join(f"{group},{y}\n" for y in own) + f"Mean,{own.mean():.0f}\n"
    frame = sq.read(write(f"{text}Grand mean,{values.mean():.0f}\n"))
    assert frame.height == 12 or any("taken as an observation" in note for note in frame.notes)
