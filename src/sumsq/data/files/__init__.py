"""Data files as people save them."""

from sumsq.data.files.file import File
from sumsq.data.files.opening import open_file

__all__ = ["File", "open_file"]
