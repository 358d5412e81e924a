"""The regression behind an ANOVA table, worked with the fit's own numbers."""

from sumsq.explain.compose import explain
from sumsq.explain.explanation import Explanation

__all__ = ["Explanation", "explain"]
