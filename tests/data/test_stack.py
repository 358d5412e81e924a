"""A wide sheet as a long one."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import f_oneway

import sumsq as sq

WIDE = {"id": ["p", "q"], "pre_1": [1, 2], "pre_2": [3.5, None], "post_1": [5, 6]}
COLUMNS = ["pre_1", "pre_2", "post_1"]


@pytest.mark.parametrize("make", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_names_are_split_and_other_columns_repeat(make):
    long = sq.stack(make(WIDE), COLUMNS, names=["phase", "hour"], values="y", sep="_")
    assert long.columns == ["id", "phase", "hour", "y"]
    assert long.fill_nan(None).rows() == [
        ("p", "pre", "1", 1),
        ("p", "pre", "2", 3.5),
        ("p", "post", "1", 5),
        ("q", "pre", "1", 2),
        ("q", "pre", "2", None),
        ("q", "post", "1", 6),
    ]


def test_groups_of_different_sizes_keep_the_order_of_their_columns():
    groups = {"low": [1, 2, 4], "mid": [3, 5], "high": [6, 9, 7, 8]}
    fit = sq.fit("value ~ name", sq.stack(groups, list(groups)))
    assert fit.describe()["name"] == ["low", "mid", "high"]
    assert fit.anova()["f"][0] == pytest.approx(f_oneway(*groups.values()).statistic)


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ("pre_1", {}, "must be a list"),
        (None, {}, "must be a list"),
        (COLUMNS, {"values": ["y"]}, "values"),
        (["pre_1", "pre_1"], {}, "twice"),
        (["pre_1", "post_2"], {}, "Did you mean 'post_1'"),
        (["pre_1", "id"], {}, "'p'"),
        (COLUMNS, {"names": "id"}, "two columns"),
        (COLUMNS, {"names": ["phase", "hour"]}, "give the sep="),
        (COLUMNS, {"names": ["phase", "hour"], "sep": "-"}, "gives 1 part"),
        (COLUMNS, {"sep": "_"}, "several names="),
    ],
)
def test_refusals(columns, options, words):
    with pytest.raises(sq.SumsqError, match=words):
        sq.stack(WIDE, columns, **options)
