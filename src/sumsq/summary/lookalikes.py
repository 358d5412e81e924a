"""Labels that may be one level typed in two ways, or a slip among numbers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import polars as pl

from sumsq.data.levels import NUMBER, Factor
from sumsq.errors import DataError
from sumsq.notes import Note, Option
from sumsq.summary.reduce import Summary
from sumsq.words import listing, quoted

_INVISIBLE = re.compile(r"[\s\u200b-\u200f\ufeff]")
# Punctuation, or `.0` after a digit, at the end of a label.
_STRAY = re.compile(r"[.,;:](?:(?<=[0-9]\.)0)?(?=\0|$)")
# Labels in one case with no spaces or marks, as most ids are.
_PLAIN = re.compile(r"[a-z0-9_\0-]*+|[A-Z0-9_\0-]*+")
# An accented letter in UTF-8, in a file that is otherwise Windows-1252.
_MISREAD = re.compile("Ã[\xa0-\xbf]")
# Pairs of alleles, as in Aa, AaBb and Rht1/rht1.
_GENOTYPE = re.compile(r"(?:([a-z]{1,4}[0-9]?)/?\1[ /;_-]?)+", re.IGNORECASE)
# So many levels are ids, in which case may matter. Past the second count they are not looked at.
_LEAST_IDS, _MOST_CHECKED = 100, 10_000
_LONGEST_GENOTYPE = 24


def lookalike_notes(factors: Sequence[Factor], summary: Summary) -> Iterator[Note]:
    """Notes on the labels that stay apart. Those that may be slips of the hand are refused."""
    for at, factor in enumerate(factors):
        if len(factor) > _MOST_CHECKED or factor.labels.dtype != pl.String:
            continue
        if stray := _words_among_numbers(factor):
            words = listing(map(quoted, stray))
            fact = f"The levels of {factor.name} are numbers except for {words}, kept as typed."
            yield Note("reading", fact, severity="caution")
        if not (groups := lookalikes(factor.typed)):
            continue
        slips = [group for group in groups if not _are_genotypes(group)]
        if slips and not factor.declared and len(factor) < _LEAST_IDS:
            rows = {
                t: summary.counts[summary.codes[at] == c].sum() for c, t in enumerate(factor.typed)
            }
            usual = {each: max(group, key=rows.__getitem__) for group in slips for each in group}
            raise DataError(
                f"Some labels of {quoted(factor.name)} differ only by case, spaces or a stray "
                f"mark: {_examples(slips)}. If they are one level, give ",
                Option("levels", {factor.name: {each: usual.get(each, each) for each in rows}}),
                "; if they are not, ",
                Option("levels", {factor.name: factor.typed}),
                ".",
            )
        yield Note(
            "reading",
            f"Some labels of {factor.name} differ only by case, spaces or stray marks, and are "
            f"kept as separate levels: {_examples(groups)}.",
            severity="caution",
        )


def _words_among_numbers(factor: Factor) -> list[str]:
    """The labels that are not numbers, when most are."""
    if factor.declared or factor.typed[len(factor) // 2][0] > "9":
        return []
    words = [text for text in factor.typed if not NUMBER.fullmatch(text)]
    return words if 2 * len(words) < len(factor) else []


def lookalikes(labels: Sequence[str]) -> list[list[str]]:
    """The groups of labels that differ only by case, spaces or stray marks."""
    if _PLAIN.fullmatch(typed := "\0".join(labels)):
        return []
    mended = _MISREAD.sub(lambda pair: pair[0].encode("latin-1").decode(), typed)
    folded = unicodedata.normalize("NFKC", mended).casefold()
    keys = _STRAY.sub("", _INVISIBLE.sub("", folded)).split("\0")
    if len(keys) != len(labels) or len(set(keys)) == len(keys):
        return []
    groups: dict[str, list[str]] = {}
    for key, each in zip(keys, labels, strict=True):
        groups.setdefault(key, []).append(each)
    return [group for group in groups.values() if len(group) > 1]


def _are_genotypes(group: Sequence[str]) -> bool:
    by_case_alone = len({each.lower() for each in group}) == 1
    return (
        by_case_alone and len(group[0]) <= _LONGEST_GENOTYPE and bool(_GENOTYPE.fullmatch(group[0]))
    )


def _examples(groups: Sequence[Sequence[str]]) -> str:
    return "; ".join(listing(map(quoted, group)) for group in groups[:3])
