"""The fast way through a block of text, for when every line is one well-formed row.

polars skips what it is not asked for, so an extra field or a stray quote there would shift or
swallow values unnoticed. A block goes to polars only after its punctuation has been checked.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from sumsq.data.files.typed import Dtypes

_QUOTED = re.compile(rb'"[^"\n]*"')
_LIKE_A_NUMBER = re.compile(rb'^[\s"]*([-+.0-9]|(NA|nan|inf|infinity)?[\s"]*$)', re.IGNORECASE)


@dataclass(frozen=True)
class RegularBlocks:
    """Rows of `fields` fields, the last `padding` of them empty, under the line `header`."""

    separator: str
    fields: int
    padding: int
    header: bytes

    def read(self, block: bytes, dtypes: Dtypes) -> tuple[dict[int, pl.Series], int] | None:
        """The cells by position and the number of rows, or None if the block needs more care."""
        height = self._height(block)
        if not height:
            return None
        dtypes = dtypes or {0: pl.String}
        frame = self._parsed(block, dtypes)
        if frame is None:
            frame = self._parsed(block, dict.fromkeys(dtypes, pl.String))
        if frame is None or frame.height != height:
            return None
        if self._has_blank_row(block, frame) or self._has_header(block, frame):
            return None
        return {int(column.name): column for column in frame.get_columns()}, height

    def _height(self, block: bytes) -> int:
        """The number of lines if each has the same separators, else 0."""
        separator = self.separator.encode()
        text = np.frombuffer(block, np.uint8)
        marked = (text == ord(separator)) | (text == ord("\n"))
        marks = text[
            np.flatnonzero(marked | (text == ord('"')) if b'"' in block else marked)
        ].tobytes()
        if b'"' in marks:
            if separator != b" " and b' "' in block:
                return 0
            marks = marks.replace(b'""', b"")
            marks = _QUOTED.sub(b"", marks) if b'"' in marks else marks
        height = len(marks) // self.fields
        if marks != (separator * (self.fields - 1) + b"\n") * height:
            return 0
        if self.padding and block.count(separator * self.padding + b"\n") != height:
            return 0
        aligned = (b"  ", b" \n", b"\n ", b"\t")
        if separator == b" " and (block[:1] == b" " or any(gap in block for gap in aligned)):
            return 0
        return height

    def _parsed(self, block: bytes, dtypes: Dtypes) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                schema={str(i): dtypes.get(i, pl.String) for i in range(self.fields)},
                columns=sorted(dtypes),
                null_values={str(i): "NA" for i in dtypes if dtypes[i] != pl.String} or None,
            )
        except pl.exceptions.PolarsError:
            return None

    def _has_header(self, block: bytes, frame: pl.DataFrame) -> bool:
        # Searching the bytes is slow, and an ordinary name cannot have parsed as a number.
        names = self.header.split(self.separator.encode())
        if len(names) == self.fields:
            for column in frame.get_columns():
                if column.dtype != pl.String and not _LIKE_A_NUMBER.search(names[int(column.name)]):
                    return False
        return self.header in block

    def _has_blank_row(self, block: bytes, frame: pl.DataFrame) -> bool:
        # Searching the bytes is slow, and needless unless some row is empty in every column read.
        empty = None
        for column in sorted(frame.get_columns(), key=lambda c: isinstance(c.dtype, pl.String)):
            if isinstance(column.dtype, pl.String):
                own = (column < "!").fill_null(True)
            elif not column.null_count():
                return False
            else:
                own = column.is_null()
            if not (empty := own if empty is None else empty & own).any():
                return False
        blank = rb'\n[ \t"%b]*\n' % re.escape(self.separator.encode())
        return re.search(blank, b"\n" + block) is not None
