"""ANOVA and linear models. Every table is least squares plus a comparison of nested models."""

from sumsq.errors import SumsqError

__all__ = ["SumsqError"]
