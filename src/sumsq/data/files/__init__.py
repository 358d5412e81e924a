"""Data files as people save them."""

from sumsq.data.files.file import File
from sumsq.data.files.opening import open_file
from sumsq.data.files.reading import load, read

__all__ = ["File", "load", "open_file", "read"]
