"""Writes f_and_t.json, from mpmath at 40 digits. Run it from this folder."""

import json
from pathlib import Path

import mpmath as mp

mp.mp.dps = 40


def beta_cdf(a, b, x):
    """The regularised incomplete beta, by its series of positive terms."""
    if x > 0.999:
        with mp.workdps(400):
            return 1 - beta_cdf(b, a, 1 - x)
    term = total = mp.mpf(1)
    index = 0
    while term > total * mp.eps:
        term *= (a + b + index) / (a + 1 + index) * x
        total += term
        index += 1
    return total * x**a * (1 - x) ** b / (a * mp.beta(a, b))


def f_tail(f, df, df_error):
    f, df, df_error = map(mp.mpf, (f, df, df_error))
    return beta_cdf(df_error / 2, df / 2, df_error / (df_error + df * f))


def noncentral_cdf(f, df, df_error, shift):
    """Every term of the Poisson mixture that matters, each from the one before."""
    f, df, df_error, mean = map(mp.mpf, (f, df, df_error, shift / 2))
    first = max(0, int(mean - 10 * mp.sqrt(mean)))
    x, a, b = df * f / (df * f + df_error), df / 2 + first, df_error / 2
    beta, drop = beta_cdf(a, b, x), x**a * (1 - x) ** b / (a * mp.beta(a, b))
    weight, total = mp.exp(-mean) * mean**first / mp.factorial(first), 0
    for count in range(first + 1, int(mean + 10 * mp.sqrt(mean)) + 50):
        total += weight * beta
        beta, drop = beta - drop, drop * x * (a + b) / (a + 1)
        a, weight = a + 1, weight * mean / count
    return total


CENTRAL = [
    *[(1e-8, 1, 5), (4, 1, 0.3), (400, 1, 2.5), (1e100, 1, 4), (900, 1, 1e8), (1369, 1, 1e13)],
    *[(1.408, 2, 25), (1e9, 3, 60), (300, 4, 5e7), (60, 20, 1e9), (1.2, 5000, 1e6)],
    *[(7, 1.37, 12.3), (2.5, 999, 2000), (45, 40, 3000), (20, 78, 1e5), (52, 50, 1000)],
]
NONCENTRAL = [
    *[(2, 3, 20, 0), (2, 3, 20, 1e-6), (3, 1, 1, 5), (4, 2.4, 17.5, 11), (20, 3, 1e7, 51)],
    *[(80, 2, 500, 152), (500, 3, 40, 1500), (900, 2, 1000, 1999), (1100, 2, 1000, 2001)],
    *[(1.3, 5000, 1e5, 1400), (2e4, 5, 8, 1e5), (250400, 4, 5e6, 1e6), (5e8, 2, 30, 1e9)],
    (333.5e6, 3, 5e6, 1e9),
]

if __name__ == "__main__":
    tables = {
        "central": [[*row, float(f_tail(*row))] for row in CENTRAL],
        "noncentral": [[*row, float(noncentral_cdf(*row))] for row in NONCENTRAL],
    }
    Path("f_and_t.json").write_text(json.dumps(tables) + "\n")
