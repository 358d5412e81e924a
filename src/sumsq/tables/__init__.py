"""The `Table` that every result is, and the forms it takes on screen, on paper and on disk."""

from sumsq.tables.content import Column, Method, factor_column
from sumsq.tables.table import Table

__all__ = ["Column", "Method", "Table", "factor_column"]
