"""Every kind of input gives the same table, and is left as it was."""

import copy
import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from designs import assert_same, unbalanced

import sumsq as sq
from sumsq.data.labels import encode

ROW = pl.int_range(pl.len())
FORMULA = "y ~ a * flag + count + x"
DATA = unbalanced(0).select(
    a=pl.when(ROW != 3).then("a"),
    flag=pl.when(ROW != 10).then(pl.col("c") == "c1"),
    count=pl.when(ROW != 20).then((pl.col("z") * 20).cast(int)),
    x=pl.when(ROW != 30).then("x"),
    y=pl.when(ROW != 40).then("y"),
)
LISTS = DATA.to_dict(as_series=False)


def pandas_with(**kinds):
    frame = pd.DataFrame(LISTS, index=np.arange(len(DATA))[::-1] // 2)
    return frame.astype(kinds)


KINDS = {
    "polars": lambda: DATA.clone(),
    "polars in chunks": lambda: pl.concat([DATA[:7], DATA[7:50], DATA[50:]], rechunk=False),
    "polars with NaN": lambda: DATA.with_columns(pl.col("x", "y").fill_null(np.nan)),
    "polars categorical": lambda: DATA.cast({"a": pl.Categorical, "count": pl.UInt8}),
    "polars enum": lambda: DATA.cast({"a": pl.Enum(["unused", "a0", "a1", "a2"])}),
    "lazy": DATA.lazy,
    "pandas": pandas_with,
    "pandas object": lambda: pandas_with(a=object),
    "pandas python strings": lambda: pandas_with(a="string[python]"),
    "pandas categorical": lambda: pandas_with(a="category", flag="category"),
    "pandas nullable": lambda: pandas_with(a="string", flag="boolean", count="Int16", y="Float64"),
    "pandas on arrow": lambda: DATA.to_pandas(use_pyarrow_extension_array=True),
    "arrow": lambda: pa.table(LISTS),
    "arrow dictionary": lambda: pa.table(LISTS | {"a": pa.array(LISTS["a"]).dictionary_encode()}),
    "lists": lambda: copy.deepcopy(LISTS),
    "lists with NaN": lambda: {k: [np.nan if v is None else v for v in LISTS[k]] for k in LISTS},
    "arrays": lambda: {name: DATA[name].to_numpy() for name in LISTS},
    "series": lambda: dict(pandas_with().items()),
}


def contents(data):
    data = data.collect() if isinstance(data, pl.LazyFrame) else data
    if isinstance(data, pa.Table):
        return repr(data.to_pydict())
    names = data.columns if isinstance(data, pl.DataFrame) else data
    return repr([(name, getattr(data[name], "dtype", ""), list(data[name])) for name in names])


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_one_table_and_is_not_modified(kind):
    data = KINDS[kind]()
    before = contents(data)
    fit, want = (sq.fit(FORMULA, each, vcov="HC1") for each in (data, DATA.drop_nulls()))
    assert_same(fit.anova(), want.anova())
    assert_same(fit.coef(), want.coef())
    assert_same(fit.predict(data), want.predict(DATA))
    assert "5 of 90 rows" in fit.notes[0]
    assert contents(data) == before


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_changing_the_data_afterwards_never_gives_a_mixed_answer(make):
    y = np.array([1.0, 2, 4, 3, 7, 9])
    data = make({"g": list("aaabbb"), "y": y})
    fit = sq.fit("y ~ g", data)
    want = sq.fit("y ~ g", {"g": list("aaabbb"), "y": y.copy()}).diagnostics()
    y[0] = 100
    try:
        table = fit.diagnostics()
    except sq.DataError as error:
        assert "changed" in str(error)
    else:
        assert_same(table, want)


@pytest.mark.parametrize(
    "values",
    [
        np.array([100, 120, 127, 90, 3], np.int8),
        np.array([100, 120, 127, 90, 3], np.uint64),
        np.array([100, 120, 127, 90, 3], np.float32),
        np.array([100, 120, 127, 90, 3], ">f8"),
        [Decimal(each) for each in (100, 120, 127, 90, 3)],
        (100, 120.0, np.int8(127), 90, 3),
    ],
    ids=["int8", "uint64", "float32", "big-endian", "decimal", "mixed"],
)
def test_arithmetic_is_in_doubles_whatever_the_type(values):
    y, formula = [1, 4, 2, 8, 5], "y ~ x + I(-x * x)"
    want = sq.fit(formula, {"x": [100.0, 120, 127, 90, 3], "y": y}).coef()
    assert_same(sq.fit(formula, {"x": values, "y": y}).coef(), want)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("kind", [datetime.date, datetime.datetime])
def test_dates_are_a_factor_in_time_order(make, kind):
    days = [kind(2024, 10, 2), kind(2023, 12, 31), kind(2024, 2, 1)]
    data = make({"day": [*days, *days, None], "y": [9, 1, 4, 11, 3, 6, 0]})
    means = sq.fit("y ~ day", data).means("day")
    assert list(map(str, means["day"])) == ["2023-12-31", "2024-02-01", "2024-10-02"]
    assert means["estimate"] == pytest.approx([2, 5, 10])


def test_a_boolean_response_is_zero_or_one():
    fit = sq.fit("hit ~ g", {"g": list("aaabbb"), "hit": [True, False, False, True, True, False]})
    assert fit.means("g")["estimate"] == pytest.approx([1 / 3, 2 / 3])


def test_masked_values_are_missing():
    y = np.ma.masked_equal([1, 2, -99, 4, 6], -99)
    assert sq.fit("y ~ g", {"g": list("aaabb"), "y": y}).describe()["mean"] == [1.5, 5]
    assert sq.fit_matrix(np.ones(5), y).coef()["estimate"] == [pytest.approx(3.25)]
    assert sq.anova_many("~ g", {"g": list("aaabb")}, outcomes=y)["df_error"] == [2]


@pytest.mark.parametrize("unit", ["D", "s", "us", "ns"])
def test_numpy_dates_are_a_factor(unit):
    days = np.array(["2024-03-01", "2024-01-05"] * 2, f"datetime64[{unit}]")
    fit = sq.fit("y ~ day", {"day": days, "y": [1, 2, 3, 5]})
    assert fit.coef()["term"] == ["Intercept", "day[2024-03-01]"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([[1, 2]], "not list"),
        (np.ones((3, 2)), "not ndarray"),
        ({"g": ["a", "b"], "y": [1, 2, 3]}, "equally long"),
        ({"g": "ab", "y": [1, 2]}, "list or an array"),
        ({"g": ["a", "b"], "y": np.ones((2, 2))}, "one column"),
        ({"g": ["a", "b"], "y": [datetime.timedelta(1)] * 2}, "Convert it to numbers"),
        (pd.DataFrame([["a", 1, 2]], columns=["g", "y", "y"]), "'y'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, words):
    with pytest.raises(sq.SumsqError, match=words):
        sq.fit("y ~ g", data)


GROUPS, VALUES = list("aaabbb"), [1.5, 2, 4, 3, 7, 9]
PLAIN = pl.DataFrame({"g": GROUPS, "y": VALUES})
LONG_IDS = [10**30 + (g == "b") for g in GROUPS]
DECIMALS = pa.table(
    {
        "g": pa.array(map(Decimal, LONG_IDS), pa.decimal128(38, 0)),
        "y": pa.array(map(Decimal, VALUES), pa.decimal128(9, 2)),
    }
).to_pandas(types_mapper=pd.ArrowDtype)
ODD = {
    "decimals in pandas": lambda: DECIMALS,
    "decimals in Dask": lambda: pytest.importorskip("dask.dataframe").from_pandas(DECIMALS, 2),
    "Int128": lambda: PLAIN.with_columns(g=pl.Series(LONG_IDS, dtype=pl.Int128)),
    "an unused odd column": lambda: PLAIN.to_arrow().append_column(
        "odd", pa.array(range(6), pa.decimal256(50, 0))
    ),
    "an index": lambda: PLAIN.to_pandas().set_index("g"),
    "a level of an index": lambda: PLAIN.to_pandas().set_index("g", append=True),
    "DuckDB": lambda: pytest.importorskip("duckdb").from_arrow(PLAIN.to_arrow()),
}


@pytest.mark.parametrize("kind", ODD)
def test_odd_types_give_the_plain_table(kind):
    assert_same(sq.anova("y ~ factor(g)", ODD[kind]()), sq.anova("y ~ factor(g)", PLAIN))


def test_decimals_are_a_slope():
    data = DECIMALS.assign(z=[2, 1, 5, 3, 9, 8.0])
    assert sq.anova("z ~ y", data)["df"][0] == 1
    assert sq.fit("z ~ factor(y)", pd.concat([data, data])).describe()["y"] == sorted(VALUES)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_names_that_look_like_patterns(make):
    data = make({"^g$": GROUPS, "^y$": VALUES})
    assert sq.anova("`^y$` ~ `^g$`", data)["f"] == sq.anova("y ~ g", PLAIN)["f"]


def test_a_group_by_is_no_data():
    with pytest.raises(sq.DataError, match="not DataFrameGroupBy"):
        sq.fit("y ~ g", PLAIN.to_pandas().groupby("g"))


def test_what_dask_cannot_read_is_a_data_error(tmp_path):
    (path := tmp_path / "a.csv").write_text("g,y\n" + "a,1\nb,2\n" * 500 + "a,oops\n")
    data = pytest.importorskip("dask.dataframe").read_csv(path, sample=100)
    with pytest.raises(sq.DataError, match="could not be read"):
        sq.fit("y ~ g", data)


@pytest.mark.parametrize(("rows", "count"), [(900, 7), (900, 450), (5000, 7), (5000, 2500)])
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_text_is_coded_in_one_order_at_any_size(rows, count, kind):
    names = [None, *(f"{'éZa😀'[at % 4]}{at}" for at in range(count))]
    text = [names[at] for at in np.random.default_rng(0).permutation(rows) % len(names)]
    coded = encode(pl.Series(text, dtype=kind))
    labels = [*coded.labels, None]
    assert labels[:-1] == sorted(names[1:])
    assert [labels[at] for at in coded.take(0, rows)] == text
