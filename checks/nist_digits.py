"""The digits that sumsq gets right on NIST's Statistical Reference Datasets.

    python checks/nist_digits.py FOLDER

FOLDER holds a CSV file for each problem and `certified.json`. The last column is what exact
rational arithmetic reaches from the same float64 inputs, which no program can reliably beat.
"""

import json
import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import polars as pl

import sumsq as sq


def digits(values: Sequence[float | Fraction], certified: Sequence[str]) -> float:
    """The fewest correct significant digits, out of the 15 that are certified."""
    pairs = ((Fraction(got), Fraction(want)) for got, want in zip(values, certified, strict=True))
    error = max(abs(got - want) / (abs(want) or 1) for got, want in pairs)
    return min(15.0, -math.log10(error)) if error else 15.0


def exact_solution(rows: Sequence[Sequence[float]], response: Sequence[float]) -> list[Fraction]:
    """Least squares by the normal equations, in rationals."""
    columns = [list(map(Fraction, column)) for column in (*zip(*rows, strict=True), response)]
    system = [[sum(map(Fraction.__mul__, a, b)) for b in columns] for a in columns[:-1]]
    for at in range(len(system)):
        pivot = [value / system[at][at] for value in system[at]]
        system = [[v - row[at] * p for v, p in zip(row, pivot, strict=True)] for row in system]
        system[at] = pivot
    return [row[-1] for row in system]


def exact_f(data: pl.DataFrame) -> Fraction:
    groups = [list(map(Fraction, part["y"])) for part in data.partition_by("group")]
    means = [sum(group) / len(group) for group in groups]
    grand = sum(map(sum, groups)) / len(data)
    pairs = list(zip(groups, means, strict=True))
    between = sum(len(group) * (mean - grand) ** 2 for group, mean in pairs)
    within = sum((value - mean) ** 2 for group, mean in pairs for value in group)
    return between / (len(groups) - 1) / (within / (len(data) - len(groups)))


def main(folder: Path) -> None:
    print("| problem | checked | sumsq | its standard errors | exact arithmetic |")
    print("| --- | --- | --: | --: | --: |")
    for name, certified in json.loads((folder / "certified.json").read_text()).items():
        data = sq.read(folder / f"{name}.csv")
        if certified["kind"] == "anova":
            what, errors, want = "F", "", [certified["F"]]
            got, exact = sq.anova("y ~ group", data)["f"][:1], [exact_f(data)]
        else:
            fit = sq.fit(certified["formula"], data)
            what, want, got = "coefficients", certified["coef"], fit.coef()["estimate"]
            errors = f"{digits(fit.coef()['se'], certified['se']):.1f}"
            exact = exact_solution(fit.design().to_polars().rows(), data["y"].to_list())
        print(
            f"| {name} | {what} | {digits(got, want):.1f} | {errors} | {digits(exact, want):.1f} |"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
