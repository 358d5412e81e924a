"""Results under a table are no observations, and a second table is no part of the first."""

from itertools import product

import pytest
from scipy.stats import f_oneway

import sumsq as sq
from sumsq.notes import Option

CTL, DRUG = [1.2, 1.4, 1.1, 1.9], [2.2, 2.1, 2.7, 2.6]
SUMMARIES = "Mean,1.4,2.4\nSD,0.356,0.294\n"
NUMBERED, CODED, NAMED = ["1", "2", "3", "4"], ["m1", "m2", "m3", "m4"], ["Al", "Bo", "Cy", "Di"]


def sheet(ids, footer):
    rows = "".join(f"{a},{b},{c}\n" for a, b, c in zip(ids, CTL, DRUG, strict=True))
    return f"rep,ctl,drug\n{rows}{footer}"


def stacked_fit(path, **hints):
    return sq.fit("value ~ name", sq.stack(sq.read(path, **hints), ["ctl", "drug"]))


@pytest.mark.parametrize("ids", [NUMBERED, CODED, NAMED])
@pytest.mark.parametrize(
    "footer",
    [
        f",,\n{SUMMARIES}p (t-test),,0.005\n",
        f"{SUMMARIES}Fold change,1,1.71\n% of control,100,171\n",
        f"{SUMMARIES}p,,0.005\n",
        f"{SUMMARIES}Ratio,1,1.71\n",
        f"{SUMMARIES},,0.005\n",
        "Mean,1.4,2.4\np-value,,0.005\nSD,0.356,0.294\n",
        ",,\nT-test,,0.005\n",
        "p value,,0.005\n",
        ",,\np,,0.005\n",
        ",,\nRatio,1,1.71\np,,0.005\n",
        "p vs control,,0.005\np.adj,,0.01\n",
        "p-value,,0.005\np-value,,0.01\n",
        ",,\nLSD (5%),0.56,\nRatio,1,1.71\n",
    ],
)
def test_results_are_left_out(write, ids, footer):
    fit = stacked_fit(write(sheet(ids, footer)))
    assert fit.anova()["f"][0] == pytest.approx(f_oneway(CTL, DRUG).statistic)
    assert any("of results under the table" in note for note in fit.notes)


def test_a_result_under_a_long_file_is_left_out(write, small_blocks):
    rows = "".join(f"{'ab'[at % 2]},{at % 17 / 4}\n" for at in range(3000))
    fit = sq.fit("y ~ g", write(f"g,y\n{rows}p-value,0.3\n"))
    assert fit.describe()["n"] == [1500, 1500]


@pytest.mark.parametrize(
    ("ids", "label", "caution"),
    [(NUMBERED, "5", False), (CODED, "m10", False), (NAMED, "Ed", True)],
)
def test_an_observation_added_under_the_summaries_is_kept(write, ids, label, caution):
    fit = stacked_fit(write(sheet(ids, f"{SUMMARIES}{label},1.5,2.5\n")))
    assert fit.describe()["n"] == [5, 5]
    assert any("may be a result" in note for note in fit.notes) == caution


def test_keep_makes_a_result_an_observation(write):
    path = write(sheet(NAMED, ",,\nFold change,1,1.71\np-value,0.3,0.2\n"))
    assert stacked_fit(path, keep=["Fold change", "p-value"]).describe()["n"] == [6, 6]


@pytest.mark.parametrize(
    ("label", "above"),
    [
        *product(["50% of ETc", "5% offal", "1% inhibitor", "Norman"], ["", ",,\n", SUMMARIES]),
        *product(["ΔrecA"], [",,\n", SUMMARIES]),
        *product(["T-test", "P"], ["", ",,\n"]),
    ],
)
def test_treatments_are_not_results(write, label, above):
    assert stacked_fit(write(sheet(NAMED, f"{above}{label},1.5,2.5\n"))).stats()["n"] == [10]


@pytest.mark.parametrize(
    "text",
    [
        sheet(NAMED, "Fold change,1,1.71\n"),
        "ctl,drug\n1.21,2.2\n1.42,2.1\n1.1,2.73\n1.9,2.6\n\n1.4075,2.4075\n,0.003\n",
    ],
)
def test_a_doubtful_row_gets_a_caution(write, text):
    assert any("may be a result" in note for note in stacked_fit(write(text)).notes)


@pytest.mark.parametrize(
    "text",
    [
        "g,y,comment\na,1,\na,2,\nb,3,\nb,5,50% of the dose\n",
        "note,g,y\n,a,1\n,a,2\n,b,3\nratio was odd,b,5\n",
        "id,g,y\nsize,a,1\nmass,a,2\n\nratio,b,3\nage,b,5\n",
        "id,g,y\np,a,1\nq,a,2\nr,b,3\n\nt,b,5\n",
        "id,y,g\nN,.1,a\nK,.2,a\nS,.3,b\n\nP,.5,b\n",
        "id,y,g,,\nN,.1,a,,\nK,.2,a,,\nS,.3,b,,\n\nP,.5,b,,\n",
        "g,y\nraw,1\nraw,2\nfold change,3\nfold change,5\n",
        "g,y\nraw,1\nfold change,2\nraw,3\nfold change,5\n",
    ],
)
def test_comments_and_levels_are_not_results(write, text):
    assert sq.fit("y ~ g", write(text)).describe()["n"] == [2, 2]


@pytest.mark.parametrize("label", ["LSD", "Fixed ratio", "climate change", "Diff", "P", "Ed"])
@pytest.mark.parametrize("footer", ["", ",,\nFold change,1,1.71\n", ",,\np,,0.005\n"])
def test_double_spacing_sets_no_row_apart(write, label, footer):
    text = sheet(NAMED, f"{label},0.5,0.25\n{footer}").replace("\n", "\n\n")
    assert sq.read(write(text))["rep"].to_list() == [*NAMED, label]


def test_the_first_row_is_no_result(write):
    assert not sq.read(write("g,y\nlow ratio,1.5\n")).notes


def test_a_row_that_is_left_out_has_no_caution(write):
    rows = "".join(f"raw,{y}\n" for y in [0.37, 0.28, 0.14, 0.1, 0.15, 0.83])
    [note] = sq.read(write(f"g,y\n{rows}\nRatio,0.11\n")).notes
    assert note.startswith("Left out 1 row of results")


TABLE = "g,y\na,1.1\na,1.3\nb,2.1\nb,2.4\n"


@pytest.mark.parametrize(
    ("top", "between"),
    [
        ("Run 1\n", "\nRun 2\n"),
        ("Run 1,\n", "Run 2,\n"),
        ("", ",\nLengths,\n"),
        ("Roots,\nin g,\n", ",\nShoots,\nin g,\n"),
        ("Site:,North\n", "Site:,South\n"),
        ("Blot,\n", "\nSDS-PAGE,\n"),
    ],
)
def test_a_table_under_another_title_is_refused(write, top, between):
    path = write(f"{top}{TABLE}{between}{TABLE}")
    with pytest.raises(sq.DataError, match="Another table") as refusal:
        sq.fit("y ~ g", path)
    first, both = (part.value for part in refusal.value.parts if isinstance(part, Option))
    for cells, n in ((first, [2, 2]), (both, [4, 4])):
        assert sq.fit("y ~ g", sq.read(path, range=cells)).describe()["n"] == n


@pytest.mark.parametrize("between", ["", "\n", "\nRun 1,\n", "\nPage 2,\n", "# part 2\n", "b,\n"])
def test_a_header_that_only_repeats_is_skipped(write, between):
    assert sq.fit("y ~ g", write(f"Run 1,\n{TABLE}{between}{TABLE}")).describe()["n"] == [4, 4]
