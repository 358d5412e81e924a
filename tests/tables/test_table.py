import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pytest

from sumsq.errors import SumsqError
from sumsq.tables import Table, factor_column


class Means(Table):
    pass


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("x", np.array([1.0, np.nan, np.inf]), [1.0, None, float("inf")]),
        (
            "x",
            [np.float64(1), np.int64(2), np.str_("a"), np.True_, np.nan],
            [1.0, 2, "a", True, None],
        ),
        ("x", np.array([np.float64(1), np.nan, "a"], dtype=object), [1.0, None, "a"]),
        ("x", np.array(["a", "b"]), ["a", "b"]),
        ("x", np.array(["2020-01-02", "NaT"], dtype="M8[D]"), [date(2020, 1, 2), None]),
        ("df", np.array([2.0, np.nan]), [2, None]),
        ("n", [2.0, None], [2, None]),
        ("df", np.array([2.0, 2.5]), [2.0, 2.5]),
        ("df", np.array([2.0, np.inf]), [2.0, float("inf")]),
    ],
)
def test_values_come_out_as_plain_python(name, column, expected):
    table = Table({name: column}, title="")
    for values in (table[name], [row[name] for row in table]):
        assert values == expected
        assert list(map(type, values)) == list(map(type, expected))


def test_what_comes_out_cannot_change_the_table(gpa):
    before = gpa.to_json()
    for part in (gpa["term"], gpa.notes, gpa.columns, gpa.row("seat")):
        part.clear()
    frame = gpa.to_pandas()
    frame.loc[0, "ss"] = 0
    with pytest.raises(AttributeError):
        gpa.title = "other"
    assert gpa.to_json() == before


def test_equality_is_by_content_and_survives_pickling(gpa):
    assert pickle.loads(pickle.dumps(gpa)) == gpa
    table = Table({"x": np.array([1.0, np.nan])}, title="t")
    assert table == Table({"x": [1, None]}, title="t")
    assert table != Table({"x": [1, 2]}, title="t")
    assert table != Table({"x": [1, None]}, title="t", notes=["A note."])


def test_a_copy_with_inputs_keeps_its_class_and_protects_them(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("data")
    means = Means({"g": ["a"]}, title="t").from_inputs((data,))
    assert type(means) is Means
    with pytest.raises(SumsqError, match="it is the input"):
        pickle.loads(pickle.dumps(means)).save(data)
    assert data.read_text() == "data"


@pytest.mark.parametrize("dose", [1, 1.0, "1", "1.0", np.int64(1)])
def test_a_number_finds_its_row_however_it_is_written(dose):
    table = Table({"dose": [0.5, 1.0], "g": ["a", "a"], "n": [3, 4]}, title="", keys=2)
    assert table.row(dose, "a") == {"dose": 1.0, "g": "a", "n": 4}


def test_labels_that_look_alike_stay_apart():
    table = Table({"g": ["1.1", "1.10", "1:2", str(2**60)], "n": [1, 2, 3, 4]}, title="")
    assert [table.row(name)["n"] for name in ("1.1", "1.10")] == [1, 2]
    for absent in ("2:1", 2**60 + 1):
        with pytest.raises(SumsqError, match="is not a row"):
            table.row(absent)


def test_a_term_is_found_in_any_order_and_without_its_stratum(split_plot):
    assert split_plot.row("seed:water")["term"] == "water:seed"
    assert split_plot.row("Within", "Residuals")["df"] == 16


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["watr"], "'watr' is not a row of this table. Did you mean 'water'"),
        (["xyz"], "The rows are 'water', 'Residuals', 'seed' and 'water:seed'"),
        (["Residuals"], r"row\('block', 'Residuals'\) or row\('Within', 'Residuals'\)"),
        (["a", "b", "c"], "give 2 labels, not 3"),
    ],
)
def test_a_row_that_is_not_found_offers_real_ones(split_plot, labels, message):
    with pytest.raises(SumsqError, match=message):
        split_plot.row(*labels)


def test_a_table_of_one_row_needs_no_label():
    assert Table({"f": [2.5]}, title="", keys=0).row() == {"f": 2.5}


def test_an_unknown_column_offers_the_closest(gpa):
    with pytest.raises(SumsqError, match="Did you mean 'partial_eta2'"):
        gpa["partial_eta"]


def test_a_factor_is_renamed_only_by_a_clash():
    assert [factor_column(name, {"n", "p", "p_"}) for name in "tnp"] == ["t", "n_", "p__"]


def test_printing_imports_nothing_heavy():
    program = (
        "import sys; from sumsq.tables import Table; before = set(sys.modules);"
        "table = Table({'p': [0.5]}, title='t'); str(table); table.to_json();"
        "print({'polars', 'rich', 'jinja2', 'xlsxwriter', 'pandas'} & set(sys.modules) - before)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
