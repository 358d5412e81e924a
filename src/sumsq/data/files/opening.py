"""From a file to the source for its format."""

from collections.abc import Sequence

from sumsq.data.files.delimited import open_text
from sumsq.data.files.file import File
from sumsq.data.source import Source


def open_file(file: File, wanted: Sequence[str]) -> Source:
    """The table in `file`. The `wanted` column names show which row is its header."""
    return open_text(file.parts()[0], wanted)
