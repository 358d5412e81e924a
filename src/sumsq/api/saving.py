"""`Fit.save`: the spec, with the columns that were read or the place where they are."""

import os
from collections.abc import Sequence
from dataclasses import replace
from glob import escape
from pathlib import Path

import polars as pl

from sumsq import limits
from sumsq.api.reading import FitRequest
from sumsq.data.files import File
from sumsq.data.frames import FrameSource, LazySource
from sumsq.data.names import find_columns
from sumsq.data.pandas_frames import DaskSource, PandasSource
from sumsq.errors import ModelError
from sumsq.formula.terms import typed_names
from sumsq.saving import require_suffix, write_whole
from sumsq.seam.spec import Spec
from sumsq.summary.revisit import revisit

SUFFIX = ".sumsq"
# Files with more rows than this are pointed to, and not copied.
MOST_COPIED_ROWS = 1_000_000
# From this many rows on, dropping a frame's other columns takes no time beside the fit.
_LONG_FRAME = 100_000


def kept(request: FitRequest, file: File | None) -> FitRequest:
    """The request as a fit keeps it: a long frame without the columns that it does not use."""
    source = request.source
    if file is None and isinstance(source, FrameSource | PandasSource):
        if len(source.frame) < _LONG_FRAME or (used := set(_named(request))) >= {*source.names}:
            return request
        if isinstance(source, FrameSource):
            frame = pl.DataFrame({each.name: each for each in source.frame if each.name in used})
            return replace(request, source=replace(source, frame=frame))
        unused = [key for key in source.frame.columns if str(key) not in used]
        return replace(request, source=replace(source, frame=source.frame.drop(columns=unused)))
    if file is None or isinstance(file.path, bytes) or request.spec.stack:
        return request
    first, *others = file.paths
    pattern = Path(escape(str(Path.cwd())), Path(file.path).expanduser()) if others else first
    return replace(request, location=str(pattern.absolute()))


def _named(request: FitRequest) -> list[str]:
    """The columns that the formula or an option names, or that '.' stands for."""
    typed = find_columns(typed_names(request.formula.text), request.source.names)
    dotted = [column for each in request.formula.fixed.variables for column in each.columns]
    return [*typed, *dotted, *request.columns.values()]


def save(
    spec: Spec, request: FitRequest | None, path: str | os.PathLike[str], inputs: Sequence[Path]
) -> Path:
    """Write the analysis, and give its path."""
    require_suffix("A saved analysis", path, [SUFFIX])
    target = Path(os.path.expanduser(path))  # noqa: PTH111
    content = saved_content(spec, request, target.absolute().parent)
    write_whole(path, content, inputs=[each for each in inputs if each.suffix.lower() != SUFFIX])
    return target


def saved_content(spec: Spec, request: FitRequest | None, folder: Path | None) -> bytes:
    """The file's bytes. With no `folder` to point from, it holds its data at any size."""
    from sumsq.saved.archive import with_columns, with_location

    if request is None:
        raise ModelError("This fit has no table of data to save. Fit the data again.")
    dataset = request.datasets[0]
    # A pass that asks for nothing still refuses rows that have changed since the fit.
    revisit(dataset, lambda *_: None, lambda _: None)
    rows, source = dataset.summary.ledger.read, request.source
    if folder and request.location and rows > MOST_COPIED_ROWS:
        return with_location(spec, request.location, folder)
    if isinstance(source, LazySource | DaskSource):
        limits.STREAMED_ROWS.check(rows, "Saving needs all")
    recipes = [each.recipe for each in request.datasets]
    numbers = {name for recipe in recipes for name in recipe.numbers}
    labels = {name for recipe in recipes for name in (*recipe.factors, *recipe.tags)}
    for option, name in spec.columns():
        column = request.columns[name]
        if column not in numbers | labels:
            (numbers if option == "sd" else labels).add(column)
    return with_columns(spec, source, sorted(numbers), sorted(labels), _named(request))
