"""What an explanation is made of. All of it is plain text, which each form escapes for itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sumsq.tables.display import Display, Shown
from sumsq.words import printable

_ONE_LINE = 56
_SHORT_NAME = 12


@dataclass(frozen=True)
class Equation:
    """Expressions that are all equal."""

    sides: tuple[str, ...]

    @property
    def lines(self) -> list[str]:
        """One line where that is short, and otherwise a line for each step."""
        whole = " = ".join(self.sides)
        if len(whole) <= _ONE_LINE:
            return [whole]
        first, second, *rest = self.sides
        if len(first) > _SHORT_NAME:
            return [first, *(f"  = {side}" for side in (second, *rest))]
        return [f"{first} = {second}", *(f"{' ' * len(first)} = {side}" for side in rest)]


def phrases(line: str) -> list[str]:
    """A line of an equation, cut where it best breaks: before an outermost '=', '/' or '+'."""
    starts, depth = [0], 0
    for at, character in enumerate(line):
        depth += (character in "([") - (character in ")]")
        if not depth and line.startswith((" = ", " / (", " + "), at) and line[:at].strip():
            starts.append(at + 1)
    return [line[start:stop] for start, stop in pairwise([*starts, len(line)])]


@dataclass(frozen=True)
class Definitions:
    """Names, each with a sentence."""

    entries: tuple[tuple[str, str], ...]


Block = str | Equation | Definitions | Display


@dataclass(frozen=True)
class Section:
    """A heading and what comes under it. A block that is a string is a paragraph."""

    heading: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Document:
    """Text with no control characters, as long as it is built by the functions below."""

    title: str
    sections: tuple[Section, ...]
    notes: tuple[str, ...]


def document(title: str, sections: Iterable[Section], notes: Iterable[str]) -> Document:
    return Document(printable(title), tuple(sections), tuple(map(printable, notes)))


def section(heading: str, blocks: Iterable[Block]) -> Section:
    cleaned = (printable(block) if isinstance(block, str) else block for block in blocks)
    return Section(printable(heading), tuple(cleaned))


def equation(*sides: str) -> Equation:
    return Equation(tuple(map(printable, sides)))


def definitions(entries: Iterable[tuple[str, str]]) -> Definitions:
    return Definitions(tuple((printable(name), printable(text)) for name, text in entries))


def column(header: str, cells: Iterable[str], *, numeric: bool = True) -> Shown:
    return Shown(printable(header), tuple(map(printable, cells)), numeric)


def grid(title: str, columns: Sequence[Shown]) -> Display:
    return Display(printable(title), tuple(columns), frozenset(), ())
