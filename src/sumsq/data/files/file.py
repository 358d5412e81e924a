"""A file that the user named, with their hints on how to read it."""

import glob
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce
from itertools import dropwhile
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO

from sumsq.data.frames import Origin
from sumsq.errors import DataError, OptionError, SumsqError, choice, must_be, suggest, whole_number
from sumsq.words import label, quoted

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_ENCODINGS = "one such as 'utf-8' or 'cp1252'"
_RANGE = re.compile(r"([A-Z]{1,3})([1-9][0-9]{0,8})?:([A-Z]{1,3})([1-9][0-9]{0,8})?")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


@dataclass(frozen=True)
class File:
    """A path or a glob, or the bytes that came from standard input, and the hints for it.

    `sheet` is a name or a 1-based position, and `header` a 1-based line or row number.
    `missing`, `fill` and `keep` may be given as one value or several, and are kept as tuples of
    trimmed text. One of a pattern's files has as its `root` the folder that holds them all,
    and a `stamp` that changes when the file does.
    """

    path: str | os.PathLike[str] | bytes = field(repr=False)
    sheet: str | int | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Any = ()
    fill: Any = ()
    range: str | None = None
    keep: Any = ()
    root: Path | None = field(default=None, repr=False, compare=False)
    stamp: tuple[int, int] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike | bytes):
            raise OptionError(f"path must name a file, not be a {type(self.path).__name__}.")
        if self.sheet is not None and not isinstance(self.sheet, str):
            whole_number("sheet", self.sheet, 1)
        if self.header is not None:
            whole_number("header", self.header, 1)
        if self.decimal is not None:
            choice("decimal", self.decimal, ".,")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise must_be("encoding", _ENCODINGS, self.encoding) from None
        object.__setattr__(self, "separator", _separator(self.separator))
        for hint in ("missing", "fill", "keep"):
            object.__setattr__(self, hint, _spellings(hint, getattr(self, hint)))
        top, bottom, left, right = self.bounds
        if top > bottom or left > right:
            raise must_be("range", "cells such as 'D2:E10'", self.range)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The first and last row of the `range`, and its first and last column, counted from 1."""
        if self.range is None:
            return 1, sys.maxsize, 1, sys.maxsize
        if not (found := _RANGE.fullmatch(str(self.range).strip().upper().replace("$", ""))):
            return 1, 0, 1, 0
        left, right = (reduce(lambda n, c: 26 * n + ord(c) - 64, found[at], 0) for at in (1, 3))
        return int(found[2] or 1), int(found[4] or sys.maxsize), left, right

    @property
    def name(self) -> str:
        """What messages call it. They may be shown in a report, so it names no folder."""
        return "The input" if isinstance(self.path, bytes) else _shortened(self.without_folder)

    @property
    def without_folder(self) -> str:
        """A file's name or its path from the `root`, or a pattern from its first wildcard on."""
        path = Path(os.fsdecode(self.path))
        if self.root:
            return path.relative_to(self.root).as_posix()
        return "/".join(dropwhile(lambda part: not set(part) & set("*?["), path.parts)) or path.name

    @cached_property
    def paths(self) -> tuple[Path, ...]:
        """The files it names, sorted; none for standard input. A literal name wins over a glob."""
        if isinstance(self.path, bytes):
            return ()
        text = os.fspath(self.path)
        literal = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on `~nobody`)
        with self.parsing():
            if literal.exists() and not literal.is_dir():
                return (literal,)
            matches = map(Path, glob.glob(str(literal), recursive=True))  # noqa: PTH207
            found = sorted({p for p in matches if p.is_file() and not _is_draft(p, literal)})
            if not found or literal.is_dir():
                raise _no_file(text, literal)
        return tuple(found)

    def parts(self) -> tuple["File", ...]:
        """A `File` with an absolute path for each file. A pipe can be read only once: now."""
        if not (paths := [path.absolute() for path in self.paths]):
            return (self,)
        root = Path(os.path.commonpath(paths)) if len(paths) > 1 else paths[0].parent
        with self.parsing():
            return tuple(
                replace(self, path=path.read_bytes())
                if path.is_fifo()
                else replace(self, path=path, root=root, stamp=_stamp(path))
                for path in paths
            )

    @property
    def origin(self) -> Origin:
        """The name is a single file's, a pattern from its first wildcard on, or "-" for bytes."""
        paths = tuple(path.absolute() for path in self.paths)
        name = "-" if not paths else paths[0].name if len(paths) == 1 else self.without_folder
        hints = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return Origin(paths, {"file": name, **hints})

    def require_unchanged(self) -> None:
        """Refuses to mix rows from two versions of a file."""
        with self.parsing():
            if self.stamp and self.stamp != _stamp(self.path):
                raise DataError(f"{self.name} changed after it was opened. Run the analysis again.")

    @contextmanager
    def opened(self, kind: str) -> Iterator[BinaryIO]:
        """The bytes of a single file, which is read as this `kind` and must not change."""
        self.require_unchanged()
        path = self.path
        with (
            self.parsing(kind),
            io.BytesIO(path) if isinstance(path, bytes) else Path(path).open("rb") as stream,
        ):
            yield stream
        self.require_unchanged()

    @contextmanager
    def parsing(self, kind: str = "a file") -> Iterator[None]:
        """Turns the complaints of the system or a library into an error that names the file."""
        try:
            yield
        except (SumsqError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
            raise
        except BaseException as error:  # A panic in Rust is not an Exception.
            if isinstance(error, OSError) and error.strerror:
                raise DataError(f"{self.name} cannot be read: {error.strerror}.") from error
            reason = str(error).strip().split("\n")[0].rstrip(".")
            raise DataError(
                f"{self.name} cannot be read as {kind}: {reason}. If it is damaged or protected "
                "by a password, save it again, or save it as CSV."
            ) from error


def _stamp(path: str | os.PathLike[str] | bytes) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns


def _no_file(text: str, path: Path) -> DataError:
    typed = _shortened(text.removeprefix(f"{Path.cwd()}{os.sep}"))
    if _URL.match(text):
        return DataError(f"{typed} is a URL. Only local files are read: download it first.")
    if path.is_dir():
        parquet = any(path.glob("*.parquet")) or any(path.glob("*=*"))
        return DataError(
            f"{typed} is a folder. Name a file, or several with a pattern such as "
            f"{quoted(path / ('**/*.parquet' if parquet else '*.csv'))}."
        )
    nearby = sorted(each.name for each in path.parent.glob("[!.]*.*"))
    hint = suggest(path.name, nearby, "files there") or "Check the path."
    return DataError(f"There is no file {typed}. {hint}")


def _is_draft(path: Path, pattern: Path) -> bool:
    """Whether it is what Spark and its like keep beside a table, such as `_temporary/`."""
    hidden = [part for part in path.parts[:-1] if part.startswith("_") and "=" not in part]
    return path.suffix == ".parquet" and not set(hidden) <= set(pattern.parts)


def _shortened(path: str) -> str:
    return quoted(path if len(path) <= 80 else "..." + path[-70:])


def _separator(given: object) -> str | None:
    if given is None:
        return None
    mark = _SEPARATOR_NAMES.get(given.lower(), given) if isinstance(given, str) else ""
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise must_be("separator", "one character, such as ';' or 'tab'", given)
    return mark


def _spellings(hint: str, given: Any) -> tuple[str, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    values = [] if given is None else list(given) if several else [given]
    if any(isinstance(value, bool) or not isinstance(value, str | Real) for value in values):
        raise must_be(hint, "text or numbers", given)
    return tuple(label(value).strip() for value in values)
