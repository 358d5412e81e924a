import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pytest
from markdown_it import MarkdownIt

from sumsq.tables import Method, Table
from sumsq.words import printable


def test_the_terminal_table(gpa):
    assert str(gpa).splitlines() == [
        "ANOVA of gpa",
        "",
        "term       df      SS      MS      F  df error     p   η²p",
        "----------------------------------------------------------",
        "seat        2  0.5637  0.2819  1.408        25  .263  .101",
        "Residuals  25  5.0036  0.2001",
        "Total      27  5.5673",
        "",
        "seat: F(2, 25) = 1.408, p = .263",
        "",
        "Dropped 2 rows.",
    ]


def test_strata_are_grouped_and_empty_columns_hidden(split_plot):
    assert str(split_plot).splitlines()[2:12] == [
        "stratum  term        df       F  df error      p",
        "------------------------------------------------",
        "block    water        1   7.900         4  .0496",
        "         Residuals    4",
        "",
        "Within   seed         2  31.250        16  <.001",
        "         water:seed   2     inf        16  <.001",
        "         Residuals   16",
        "",
        "water: F(1, 4) = 7.900, p = .0496",
    ]


def test_wide_and_combining_characters_align():
    table = Table({"g": ["対照", "e\u0301", "abcd"], "n": [1, 2, 3]}, title="")
    assert str(table).splitlines()[2:] == ["対照  1", "e\u0301     2", "abcd  3"]


def test_keys_are_never_rounded_and_intervals_name_their_level():
    columns = {"dose": [1.0, 0.123456789], "ci_low": [1.5, 2.25]}
    table = Table(columns, title="", method=Method("means", "", 0.9))
    assert str(table).split()[:3] == ["dose", "90%", "low"]
    assert str(table).split()[4:] == ["1", "1.5000", "0.123456789", "2.2500"]


def test_the_columns_of_a_design_matrix_are_not_statistics():
    columns = {"f": [1.0, 0.0], "p": [0.0, 1.0], "estimate": [2.0, 3.0]}
    table = Table(columns, title="", keys=0, method=Method("matrix", ""))
    assert str(table).splitlines() == [
        "f  p  estimate",
        "-" * 14,
        "1  0         2",
        "0  1         3",
    ]


def test_many_outcomes_get_no_line_with_a_p_but_no_q():
    tests = {"df": [1], "df_error": [9], "f": [6.0], "p": [0.037], "q": [0.2]}
    table = Table({"outcome": ["y"], **tests}, title="", method=Method("anova", ""))
    assert "F(1, 9)" not in str(table)
    assert "p = .037, q = .200" in table.apa()


def test_a_factor_called_q_is_only_a_label():
    tests = {"df": [1], "df_error": [9], "f": [6.0], "p": [0.037]}
    table = Table({"q": ["low"], **tests}, title="", method=Method("anova", ""))
    assert "low: F(1, 9) = 6.000, p = .037" in str(table)
    assert table.apa().startswith("For q = low, the effect was statistically significant, F")


@pytest.mark.parametrize("rows", [3, 100])
def test_a_wide_table_is_abridged_on_screen_only(rows):
    table = Table({"g": ["a"] * rows} | {f"x{at}": np.ones(rows) for at in range(40)}, title="")
    assert " ".join(str(table).splitlines()[0].split()) == "g x0 x1 x2 x3 ... x36 x37 x38 x39"
    assert "first and last 4 of 40 columns" in str(table)
    assert "x20" not in table._repr_html_()
    for export in (Table.to_text, Table.to_html, Table.to_markdown, Table.to_latex, Table.to_csv):
        assert "x20" in export(table)


def test_a_long_table_is_abridged_on_screen_only():
    table = Table({"row": np.arange(1000), "x": np.arange(1000) / 8}, title="Long")
    for shown in (str(table), table._repr_html_()):
        assert "1,000 rows" in shown and "124.875" in shown and "62.625" not in shown
    for export in (Table.to_text, Table.to_html, Table.to_markdown, Table.to_latex, Table.to_csv):
        assert "62.625" in export(table)


def test_the_terminal_gets_no_control_characters(awkward):
    assert "\x1b" not in str(awkward)
    assert "two\\nlines" in str(awkward)


@pytest.mark.parametrize("markup", ["html", "markdown"])
def test_text_stays_text_in_a_browser(awkward, markup):
    renderer = MarkdownIt().enable(["table", "strikethrough"])
    page = awkward.to_html() if markup == "html" else renderer.render(awkward.to_markdown())
    pieces = {unescape(piece) for piece in re.split(r"<[^>]*>", page)}
    expected = [awkward.title, *awkward.notes, *awkward.columns, *awkward[awkward.columns[0]]]
    assert set(map(printable, expected)) <= pieces


def test_text_stays_text_in_latex(awkward):
    latex = awkward.to_latex()
    for piece in (r"\$x\_1\$", r"50\% \& up", "{[}red{]}", r"$\eta^2_p$", r"\times 10^{150}"):
        assert piece in latex
    assert latex.replace("é", "").isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path, gpa, split_plot, awkward):
    body = "".join(table.to_latex() for table in (gpa, split_plot, awkward))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-800:]
