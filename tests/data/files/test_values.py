"""Values that a file holds in its own way: codes, dates, times, labels and formulas."""

import os
import pickle
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from scipy.stats import f_oneway

import sumsq as sq
from sumsq.data.sources import open_source

REFERENCE = Path(__file__).parent / "reference"
Y = [4.1, 5.3, 6.0, 6.2, 7.9, 7.1, 9.4, 8.8, 10.3]
G = list("aaabbbccc")
F = f_oneway(Y[:3], Y[3:6], Y[6:]).statistic


def f_of(data, formula="y ~ g"):
    return pytest.approx(sq.anova(formula, data)["f"][0])


@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_a_stored_workbook(kind):
    path = REFERENCE / f"trial.{kind}"
    assert f_of(path) == F
    frame = sq.read(path)
    assert frame.columns == ["g", "y", "hours", "day", "twice", "rep_1", "rep_2", "2.5e-09"]
    assert frame["twice"].to_list() == [None, *(2 * y for y in Y[1:])]
    assert frame["day"][0] == "2024-03-01"
    assert sq.fit("y ~ hours", path).describe()["hours"] == ["06:30:00", "30:00:00", "100:00:00"]
    assert sq.stack(path, ["rep"])["value"].sum() == 2 * sum(range(9)) + 90
    assert "row 12" in frame.notes[0]


def test_a_stored_sas_file():
    path = REFERENCE / "trial.sas7bdat"
    assert f_of(path) == f_oneway(Y[:3], Y[3:6], Y[6:8]).statistic
    assert sq.fit("y ~ g", path).describe()["g"] == ["EU", "NA", "SA"]
    for data in (path, sq.read(path)):
        assert open_source(data, ()).variable_labels == {"g": "Region", "y": "Weight (g)"}


def test_a_sas_transport_file(tmp_path):
    pyreadstat.write_xport(pl.DataFrame({"g": G, "y": Y}), path := str(tmp_path / "a.xpt"))
    assert f_of(path) == F


@pytest.mark.parametrize("code", [-999, 9999, 99, -99.9, -9])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_code_far_from_its_column_is_refused(code, kind, tmp_path):
    frame = pl.DataFrame({"g": [*G, "a"], "y": pl.Series([*Y, code], dtype=pl.Float32)})
    getattr(frame, f"write_{kind}")(path := tmp_path / f"a.{kind}")
    for data in (path, sq.read(path)):
        with pytest.raises(sq.DataError, match=rf"holds {code}, first in (line 11|row 10)"):
            sq.fit("y ~ g", data)
    assert f_of(sq.read(path, missing=code)) == F
    assert sq.fit("y ~ g", sq.read(path, keep=code)).stats()["n"] == [10]
    assert sq.fit("y ~ g", frame).stats()["n"] == [10]


@pytest.mark.usefixtures("small_blocks")
def test_a_code_is_judged_against_the_whole_column(write):
    rows = "".join(f"{'ab'[at % 2]},{at % 7}\n" for at in range(3000))
    assert sq.fit("y ~ g", write(f"g,y\na,999\n{rows}b,1200\n")).stats()["n"] == [3002]
    with pytest.raises(sq.DataError, match="999, first in line 3002"):
        sq.fit("y ~ g", write(f"g,y\n{rows}a,999\n{rows}"))
    assert len(sq.fit("y ~ factor(id)", write("id,y\n1,2\n1,3\n2,4\n3,1\n999,5\n")).describe()) == 4


def test_a_labelled_non_answer_is_refused(tmp_path):
    labels = {"y": {1: "never", 5: "always", 6: "Don't know"}}
    frame = pl.DataFrame({"g": list("aaabbb"), "y": [1.0, 2, 6, 3, 4, 5]})
    pyreadstat.write_sav(frame, path := str(tmp_path / "a.sav"), variable_value_labels=labels)
    with pytest.raises(sq.DataError, match=r"holds 6 \('Don't know'\).*missing=\[6\]"):
        sq.fit("y ~ g", path)
    assert sq.fit("y ~ g", sq.read(path, missing=6)).describe()["mean"] == [1.5, 4]


def test_a_weighted_spss_file_is_refused(tmp_path):
    frame = pl.DataFrame({"g": [g * 12 for g in G], "count": [2.0] * 9, "y": Y})
    pyreadstat.write_sav(frame, str(path := tmp_path / "a.sav"))
    content = path.read_bytes()
    path.write_bytes(content[:76] + (3).to_bytes(4, "little") + content[80:])
    with pytest.raises(sq.DataError, match="WEIGHT BY 'count'"):
        sq.fit("y ~ g", path)
    assert f_of(sq.read(path, keep="count")) == F


def test_spss_times_keep_their_length(tmp_path):
    frame = pl.DataFrame({"g": np.repeat([6.0, 24, 30], 3) * 3600, "y": Y})
    pyreadstat.write_sav(frame, path := str(tmp_path / "a.sav"), variable_format={"g": "TIME8"})
    table = sq.fit("y ~ g", path).describe()
    assert table["g"] == [timedelta(hours=hours) for hours in (6, 24, 30)]
    assert '"1 day, 6:00:00"' in table.to_csv()


def test_stata_in_single_precision_and_latin_1(tmp_path):
    frame = pd.DataFrame({"dose": np.repeat(np.float32([0.1, 0.2, 0.3]), 3), "g": "é", "y": Y})
    frame.to_stata(path := tmp_path / "a.dta", write_index=False)
    assert sq.fit("y ~ factor(dose)", path).describe()["dose"] == [0.1, 0.2, 0.3]
    assert sq.read(path, encoding="latin-1", missing=0.1).row(0) == (None, "é", 4.1)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "frame"])
def test_dates_as_a_slope_are_in_days(form, write):
    days = [date(2024, 1, 25) + timedelta(at * at) for at in range(9)]
    if form == "frame":
        routes = [{"day": days, "y": Y}]
    else:
        path = write("day,y\n" + "".join(f"{d:{form}},{y}\n" for d, y in zip(days, Y, strict=True)))
        routes = [path, sq.read(path)]
    for data in routes:
        slope = sq.fit("y ~ numeric(day)", data).coef()["estimate"][1]
        assert slope == pytest.approx(np.polyfit(np.arange(9) ** 2, Y, 1)[0])


def test_dates_that_could_be_either_way_round_are_no_slope(write):
    with pytest.raises(sq.DataError, match="day-first or month-first"):
        sq.fit("y ~ numeric(day)", write("day,y\n1/2/2024,1\n1/3/2024,2\n1/5/2024,4\n"))


@pytest.mark.parametrize("writer", ["openpyxl", "xlsxwriter"])
def test_formulas_that_were_never_calculated_are_refused(writer, tmp_path):
    rows = [
        ["g", "y", "z"],
        *([g, y, f"=B{at}*2"] for at, g, y in zip(range(2, 11), G, Y, strict=True)),
    ]
    path = tmp_path / "a.xlsx"
    if writer == "openpyxl":
        book = openpyxl.Workbook()
        list(map(book.active.append, rows))
        book.save(path)
    else:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    assert f_of(path) == F
    with pytest.raises(sq.DataError, match="'z' has a formula with no saved value in cell C2"):
        sq.fit("z ~ g", path)


def test_a_hidden_copy_and_a_spilled_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in [["g", "y"], *zip(G, Y, strict=True), ["a", "#SPILL!"]]:
        book.active.append(row)
    book.active["B11"].data_type = "e"
    book.copy_worksheet(book.active).sheet_state = "hidden"
    book.save(path := tmp_path / "a.xlsx")
    assert f_of(path) == F


@pytest.mark.parametrize("note", ['"' + "long, " * 50_000 + '"', '"Tired, late\nleft, sorry"'])
@pytest.mark.parametrize("name", ["g", "^a$"], ids=["plain", "like a pattern"])
def test_odd_but_valid_text(note, name, write):
    rows = [
        f"{g},{note if at == 4 else ''},{y}\n" for at, (g, y) in enumerate(zip(G, Y, strict=True))
    ]
    path = write(f"{name},note,y\n" + "".join(rows))
    assert f_of(path, f"y ~ `{name}`") == f_of(sq.read(path), f"y ~ `{name}`") == F


def test_parquet_as_pandas_and_spark_leave_it(tmp_path):
    order = ["c", "unused", "a", "b"]
    table = pa.table(pd.DataFrame({"g": pd.Categorical(G, order, ordered=True), "y": Y}))
    table = table.append_column("at", pa.array(range(9), pa.timestamp("us", "+05:30")))
    (tmp_path / "_temporary").mkdir()
    for name in ("0.parquet", "_temporary/1.parquet"):
        pq.write_table(table, tmp_path / name)
    for data in (table, str(tmp_path / "**" / "*.parquet")):
        found = sq.fit("y ~ g", data).describe()
        assert (found["g"], found["n"]) == (["c", "a", "b"], [3] * 3)


def test_parquet_parts_may_differ_in_time_unit(tmp_path):
    frame = pl.DataFrame({"g": [date(2024, 1, ord(g) - 90) for g in G], "y": Y})
    frame[:4].cast({"g": pl.Datetime("ms")}).write_parquet(tmp_path / "0.parquet")
    frame[4:].cast({"g": pl.Datetime("ns")}).write_parquet(tmp_path / "1.parquet")
    assert f_of(str(tmp_path / "*.parquet")) == F


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_streamed_fit_keeps_its_file_after_chdir(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    getattr(pl.DataFrame({"g": G * 99, "y": Y * 99}), f"write_{kind}")(f"a.{kind}")
    fit = sq.fit("y ~ g", f"*.{kind}")
    os.chdir(tmp_path.parent)
    assert len(pickle.loads(pickle.dumps(fit)).diagnostics()) == 891


def test_columns(write):
    text = "g,y,day,at,stray,none\nb,1.5,2024-03-01,30:00,1,\na,,2024-01-05,6:00,<2,\n,4,,,3,\n"
    assert [tuple(row.values()) for row in sq.columns(write(text))] == [
        ("g", "labels", 1, 2, "a, b"),
        ("y", "numbers", 1, 2, "1.5 to 4"),
        ("day", "dates", 1, 2, "2024-01-05 to 2024-03-01"),
        ("at", "times", 1, 2, "6:00 to 30:00"),
        ("stray", "mixed", 0, 3, "numbers, and '<2'"),
        ("none", "empty", 3, 0, ""),
    ]
    assert sq.columns(REFERENCE / "trial.sas7bdat")["label"] == ["Region", "Weight (g)"]


def test_keep_makes_na_a_label(write):
    path = write("g,y\nNA,1\nNA,2\nEU,7\nEU,NA\nEU,4\n,3\n")
    assert sq.fit("y ~ g", sq.read(path, keep="NA")).describe()["mean"] == [5.5, 1.5]


@pytest.mark.parametrize("space", ["\u00a0", "  ", "\u202f"])
def test_any_space_in_a_name_matches(write, space):
    path = write(f"g,Weight{space}(g)\na,1\na,2\nb,3\nb,5\n")
    assert sq.fit("`Weight (g)` ~ g", path).describe()["mean"] == [1.5, 4]
