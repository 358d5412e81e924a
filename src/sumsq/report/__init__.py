"""A whole analysis as one HTML page. It arranges and words results, and computes none."""

from sumsq.report.page import write_report

__all__ = ["write_report"]
