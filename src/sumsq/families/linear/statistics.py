"""The linear fit as a whole: its sums of squares, R², overall F and likelihood."""

from typing import TYPE_CHECKING

import numpy as np

from sumsq.inference.hypotheses import omnibus
from sumsq.inference.summaries import decomposition, information
from sumsq.inference.testing import box_notes, f_test, functions_of, joint
from sumsq.notes import Note
from sumsq.seam.estimates import Test

if TYPE_CHECKING:
    from sumsq.families.linear.model import LinearModel


def linear_statistics(model: "LinearModel") -> tuple[dict[str, float], list[Note]]:
    fit, classical, total = model.fit, model.fit.estimates, model.total
    df, notes = total[0] - fit.df_error, []
    if fit.groups or (fit.constant is not None and not model.design.layout.constant):
        ss = max(total[1] - fit.ss_error, 0.0)
    else:
        ss = float(np.square(fit.solution.effects[int(model.design.layout.constant) :]).sum())
    test = f_test(classical, ss, df, classical.rule.joint(classical.root))
    found = decomposition(test.ss, fit.ss_error, fit.df_error, total)
    if model.estimates.classical:
        full = model.in_full(if_small=True)
        test = joint(functions_of(full.estimates, omnibus(full.estimates, full.fit.constant)))
        notes = [*box_notes({"the overall F": test})]
        if full.fit.groups:
            test = Test(df, np.nan, np.nan, np.nan, np.nan)
            notes = [Note("empty", "There are too many levels for a robust overall F.")]
    if fit.constant is None:
        uncentred = "R² and the total SS are uncentred: they are taken about zero"
        notes.append(Note("method", f"The model has no constant, so {uncentred}."))
    found |= {"rank": fit.rank, "df_model": df, "sigma": classical.variance**0.5}
    found |= {"f": test.f, "p": test.p}
    found["df_error"] = fit.df_error if np.isnan(test.df_error) else test.df_error
    if test.box:
        found |= {"df_model": df * test.epsilon, "df_error": test.df_error * test.epsilon}
    return found | information(model.loglik, fit.rank + 1, model.dataset.n), notes
