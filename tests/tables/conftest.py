import numpy as np
import pytest

from sumsq.tables import Method, Table

TYPE_II = Method("anova", "Type II sums of squares")


@pytest.fixture
def gpa():
    columns = {
        "term": ["seat", "Residuals", "Total"],
        "df": np.array([2.0, 25.0, 27.0]),
        "ss": np.array([0.56374, 5.0036, 5.56734]),
        "ms": [0.28187, 0.200144, None],
        "f": [np.float64(1.4083), np.nan, np.nan],
        "df_error": np.array([25.0, np.nan, np.nan]),
        "p": [0.2633, None, None],
        "partial_eta2": [0.10126, None, None],
    }
    return Table(columns, title="ANOVA of gpa", notes=["Dropped 2 rows."], method=TYPE_II)


@pytest.fixture
def split_plot():
    columns = {
        "stratum": ["block", "block", "Within", "Within", "Within"],
        "term": ["water", "Residuals", "seed", "water:seed", "Residuals"],
        "df": [1, 4, 2, 2, 16],
        "ss": [None] * 5,
        "f": [7.9, None, 31.25, np.inf, None],
        "df_error": [4, None, 16, 16, None],
        "p": [0.0496, None, 3e-6, 0.0, None],
    }
    return Table(columns, title="Split plot", keys=2, method=TYPE_II)


@pytest.fixture
def awkward():
    labels = [
        *("<b>", "$x_1$", "50% & up", "[red]", "a|b", "=1+1", "a\\b\\", "*a* `b`", "&amp;"),
        *("~~a~~ #1 {x} ^", "<r>x</r>", 'say "hi", ok', "two\nlines", "\x1b[31m"),
    ]
    return Table(
        {"<i>=a|b": labels, "=x": np.linspace(-1, 1e150, len(labels))},
        title="<b>$x_1$ & 50%</b>",
        notes=["1. <script>a</script> [x](y)", "# η²p ω² ε χ² × ≥ ≤ – − √ Σ α β λ µ ± é"],
    )
