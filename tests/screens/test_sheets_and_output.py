"""A screen's inputs, sentences, figures and command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from designs import assert_same, numbers
from numpy.testing import assert_allclose

import sumsq as sq
from sumsq.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLES_FILE, SHEET_FILE = (str(EXAMPLES / f"{n}_synthetic.csv") for n in ("samples", "proteins"))
SAMPLES, SHEET = pl.read_csv(SAMPLES_FILE), pl.read_csv(SHEET_FILE)
VALUES = SHEET.select(SAMPLES["sample"].to_list()).to_numpy().T
WIDE = SAMPLES.hstack(pl.DataFrame(VALUES, schema=SHEET["protein"].to_list()))
FORMULA = "log2(.) ~ group + batch"


@pytest.fixture(scope="module")
def pairs():
    return sq.anova_many(FORMULA, SAMPLES, outcomes=SHEET, pairs="group", moderated=True)


@pytest.mark.parametrize("form", ["files", "read", "polars", "pandas", "indexed"])
def test_a_row_for_each_outcome_is_matched_to_the_samples_by_name(form):
    samples, sheet = {
        "files": lambda: (SAMPLES_FILE, SHEET_FILE),
        "read": lambda: (SAMPLES.reverse(), sq.read(SHEET_FILE)),
        "polars": lambda: (SAMPLES, SHEET.with_columns(about=pl.lit("text"))),
        "pandas": lambda: (SAMPLES.to_pandas(), pd.read_csv(SHEET_FILE)),
        "indexed": lambda: (pd.read_csv(f, index_col=0) for f in (SAMPLES_FILE, SHEET_FILE)),
    }[form]()
    assert_same(sq.anova_many(FORMULA, samples, outcomes=sheet), sq.anova_many(FORMULA, WIDE))


def test_unused_columns_are_named_and_absent_samples_refused():
    table = sq.anova_many(FORMULA, SAMPLES.head(9), outcomes=SHEET)
    assert any("left out: 'C4', 'K4' and 'R4'" in note for note in table.notes)
    with pytest.raises(sq.DataError, match="no column for 1 sample of the data: 'K2'"):
        sq.anova_many(FORMULA, SAMPLES, outcomes=SHEET.drop("K2"))
    with pytest.raises(sq.DataError, match="a column for each sample"):
        sq.anova_many(FORMULA, SAMPLES.drop("sample"), outcomes=SHEET_FILE)


def test_a_frame_of_an_array_is_not_taken_for_a_sheet():
    frame, samples = pd.DataFrame(VALUES[:, :12]), SAMPLES.with_row_index("id")
    want = sq.anova_many("~ group", samples, outcomes=VALUES[:, :12])
    assert_same(sq.anova_many("~ group", samples, outcomes=frame), want, skip=["outcome"])


@pytest.mark.parametrize(
    ("header", "starts", "names"),
    [
        (",c1,c2,t1,t2", ["672", "673", "674"], ["672", "673", "674"]),
        (",gene,c1,c2,t1,t2", ["1,p", "2,q", "9,r"], ["p", "q", "r"]),
        (",Control,,Treated,\ngene,c1,c2,t1,t2", ["p", "q", "r"], ["p", "q", "r"]),
    ],
)
def test_a_sheet_keeps_its_ids_under_any_header(tmp_path, header, starts, names):
    samples = {"sample": ["c1", "c2", "t1", "t2"], "group": list("cctt")}
    rows = [",".join([a, *map(str, b)]) for a, b in zip(starts, VALUES[:4, :3].T, strict=True)]
    (path := tmp_path / "sheet.csv").write_text("\n".join([header, *rows]))
    table = sq.anova_many("~ group", samples, outcomes=path)
    assert table["outcome"] == names
    assert_same(table, sq.anova_many("~ group", samples, outcomes=VALUES[:4, :3]), skip=["outcome"])


def test_the_response_may_use_other_columns():
    total = np.linspace(1, 3, 12)
    got = sq.anova_many("log(. / total + 1) ~ group", WIDE.with_columns(total=total))
    want = sq.anova_many("~ group", SAMPLES, outcomes=np.log(VALUES / total[:, None] + 1))
    assert_same(got, want, skip=["outcome"])
    assert_same(sq.anova_many(". ~ group", WIDE), sq.anova_many("~ group", WIDE))


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("log2(. - 5000) ~ group", {}, "no finite value for the outcome 'P00"),
        ("scale(.) ~ group", {}, "changes no test"),
        ("lg(.) ~ group", {}, "not a function"),
        ("P001 ~ group", {}, "with a dot"),
        ("~ 1", {}, "no term to test"),
        ("~ group + Error(batch)", {}, "random term"),
        ("~ group + (1 | sample)", {}, "sample"),
        ("~ group + (1 | batch)", {"vcov": "welch"}, "does not apply"),
        ("~ group + batch", {"vcov": "welch"}, "full factorial"),
        ("~ group", {"pairs": "grop"}, "Did you mean 'group'"),
        ("~ group + I(P001)", {"pairs": "P001"}, "is a covariate"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(sq.SumsqError, match=words):
        sq.anova_many(formula, WIDE, **options)


def test_a_sentence_goes_by_q(pairs):
    rows = [row for row in pairs if row["estimate"] is not None]
    at = next(at for at, row in enumerate(rows) if row["p"] < 0.05 < row["q"])
    sentence = pairs.apa().splitlines()[at]
    assert "not statistically significant after false-discovery control" in sentence
    assert rows[at]["outcome"] in sentence
    assert ", q = " in sentence


def test_the_volcano_has_every_outcome_and_marks_the_discoveries(pairs):
    axes = pairs.plot().axes
    assert len(axes) == 3
    estimate, p, q = (numbers(pairs, name)[::3] for name in ("estimate", "p", "q"))
    rest, down, up = (line.get_xydata() for line in axes[0].lines[:3])
    found = np.column_stack([estimate, -np.log10(p)])[q < 0.05]
    assert_allclose(np.sort(np.vstack([down, up]), axis=0), np.sort(found, axis=0))
    assert len(rest) + len(found) == 400
    assert SHEET["protein"][int(np.nanargmin(p))] in [each.get_text() for each in axes[0].texts]


def test_the_histogram_counts_each_terms_p():
    table = sq.anova_many(FORMULA, WIDE)
    bars = [each.get_height() for each in table.plot().axes[1].patches]
    p = numbers(table, "p")[1::2]
    assert (bars[0], sum(bars)) == ((p < 0.05).sum(), np.isfinite(p).sum())
    with pytest.raises(sq.OptionError, match="pairs"):
        table.plot("volcano")


def test_the_command(pairs, tmp_path, capsys):
    command = ["anova", SAMPLES_FILE, FORMULA, "--outcomes", SHEET_FILE]
    figure = tmp_path / "volcano.svg"
    options = ["--moderated", "--pairs", "group", "--plot", str(figure), "--format", "json"]
    assert main([*command, *options]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert_allclose(np.array([row["q"] for row in rows], float), numbers(pairs, "q"))
    assert "control − knockout" in figure.read_text("utf-8")
    assert main(["anova", SAMPLES_FILE, "sample ~ group", "--moderated"]) == 1
    assert "--moderated is for many outcomes" in capsys.readouterr().err


def test_the_sheet_is_never_written_over(tmp_path):
    SHEET.write_csv(path := tmp_path / "sheet.csv")
    with pytest.raises(sq.SumsqError):
        sq.anova_many(FORMULA, SAMPLES, outcomes=path).save(path)
    assert main(["anova", SAMPLES_FILE, FORMULA, "--outcomes", str(path), "-o", str(path)]) == 1
    assert pl.read_csv(path).equals(SHEET)


def test_missing_on_the_command_line_is_for_the_sheet(tmp_path, capsys):
    SHEET.fill_null(0).write_csv(sheet := tmp_path / "zeros.csv")
    SAMPLES.with_columns(batch=np.arange(12) // 3).write_csv(samples := tmp_path / "samples.csv")
    command = ["anova", str(samples), "log2(.) ~ group + factor(batch)", "--outcomes", str(sheet)]
    assert main(command) == 1
    assert "--missing 0" in capsys.readouterr().err
    assert main([*command, "--missing", "0", "--format", "json"]) == 0
    p = [row["p"] for row in json.loads(capsys.readouterr().out)["rows"]]
    assert_allclose(np.array(p, float), numbers(sq.anova_many(FORMULA, WIDE), "p"))
