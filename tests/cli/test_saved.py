"""A command can save its analysis, and read one in place of a data file."""

import pytest

WIDE = "wide.csv 'y ~ g * time' --stack 't?' --names time --values y --subject id --within time"


def test_a_saved_analysis_answers_every_command(run, rows, folder):
    asked = ["anova {} --correction hf", "fit {}", "means {} g --pairs", "explain {} --term g"]
    expected = [run(line.format(WIDE)) for line in asked]
    assert rows(f"anova {WIDE} --save a.sumsq") == rows(f"anova {WIDE}")
    (folder / "wide.csv").unlink()
    assert [run(line.format("a.sumsq")) for line in asked] == expected
    assert {each.status for each in expected} == {0}


def test_the_formula_and_options_can_be_changed(rows):
    rows("fit long.csv 'y ~ g + x' --weights w --save a.sumsq")
    for command in ("anova {} 'y ~ x' --vcov HC3", "compare {} 'y ~ g' 'y ~ g + x'"):
        assert rows(command.format("a.sumsq")) == rows(command.format("long.csv --weights w"))


MODEL = "--weights w --levels 'time=t1 as early,t2 as early,t3 as late'"


@pytest.mark.parametrize(
    "command",
    [
        "anova {} 'cbind(x, y) ~ time'",
        "anova {} '~ time' --outcomes x,y",
        "compare {} 'y ~ x' 'y ~ x + time'",
    ],
)
def test_saved_options_reach_every_analysis(rows, command):
    rows(f"fit long.csv 'y ~ time + x' {MODEL} --save a.sumsq")
    expected = rows(command.format(f"long.csv {MODEL}"))
    assert rows(command.format("a.sumsq")) == expected != rows(command.format("long.csv"))


def test_saved_options_that_another_formula_cannot_use(rows, refusal):
    rows("fit long.csv 'y ~ time + x' --cluster id --levels time=t3,t2,t1 --save a.sumsq")
    assert rows("anova a.sumsq 'y ~ x'") == rows("anova long.csv 'y ~ x' --cluster id")
    assert "--cluster is in the saved analysis" in refusal("anova a.sumsq 'cbind(x, y) ~ time'")
    assert "not a factor" in refusal("compare long.csv 'y ~ 1' 'y ~ x' --levels time=t3,t2,t1")


def test_the_saved_columns_are_listed(rows):
    rows("fit long.csv 'y ~ g' --save a.sumsq")
    assert [row["column"] for row in rows("columns a.sumsq")] == ["g", "y"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("anova long.csv 'y ~ g' --save a.csv", "ends with .sumsq"),
        ("anova long.csv 'cbind(x, y) ~ g' --save b.sumsq", "--save does not apply"),
        ("compare long.csv 'y ~ 1' 'y ~ g' --save b.sumsq", "--save keeps one model"),
        ("anova a.sumsq --sheet 2", "--sheet does not apply to a saved"),
        ("anova a.sumsq 'y ~ x'", "'x' is not a column"),
    ],
)
def test_refusals(rows, refusal, line, message):
    rows("anova long.csv 'y ~ g' --save a.sumsq")
    assert message in refusal(line)


def test_a_data_file_needs_a_formula(run):
    outcome = run("anova long.csv")
    assert outcome.status == 2
    assert "FORMULA" in outcome.err


def test_levels_of_one_column_leave_the_saved_ones_of_another(rows):
    merged, order = "--levels 'time=t1,t2 as t1,t3'", "--levels g=b,a"
    rows(f"fit long.csv 'y ~ time + g' {merged} --save a.sumsq")
    got = rows(f"means a.sumsq time g {order}")
    assert got == rows(f"means long.csv 'y ~ time + g' time g {merged} {order}")
    assert {row["time"] for row in got} == {"t1", "t3"}
