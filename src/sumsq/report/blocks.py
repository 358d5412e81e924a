"""What a page is made of. The template draws a block by its class, and escapes all but `Html`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from sumsq.errors import SumsqError

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Finding:
    """A claim in plain words, the test behind it, and what to know about its size and limits."""

    claim: str
    evidence: str
    details: Sequence[str]
    significant: bool


@dataclass(frozen=True)
class Facts:
    """Names, each with a short description."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Passage:
    """Paragraphs for the reader to paste into a paper."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Html:
    """Markup from a writer that has already escaped the user's text."""

    markup: str


@dataclass(frozen=True)
class Picture:
    """`address` is a data URI, and `width` is in CSS pixels."""

    address: str
    width: int
    alt: str
    caption: str


@dataclass(frozen=True)
class Missing:
    """A part that this fit cannot give, and why."""

    part: str
    reason: str


@dataclass(frozen=True)
class Fold:
    """Blocks that are hidden on screen until they are asked for."""

    summary: str
    blocks: "Sequence[Block]"


Block = (
    Heading
    | Paragraph
    | Caution
    | Finding
    | Facts
    | Passage
    | Code
    | Html
    | Picture
    | Missing
    | Fold
)


def attempt(part: str, make: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | Missing:
    """What `make` gives, or the reason that it refuses."""
    try:
        return make(*args, **kwargs)
    except SumsqError as error:
        return Missing(part, str(error))
