"""Figures, drawn from the numbers in the tables. matplotlib is imported when one is asked for."""

from sumsq.plots.canvas import take_caption
from sumsq.plots.forest import plot_forest
from sumsq.plots.kinds import Kind, default_kind, plot_fit
from sumsq.plots.marks import Mark
from sumsq.plots.means import plot_means

__all__ = ["Kind", "Mark", "default_kind", "plot_fit", "plot_forest", "plot_means", "take_caption"]
