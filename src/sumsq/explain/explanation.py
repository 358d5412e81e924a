"""The result of `explain`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sumsq.explain import forms, html
from sumsq.explain.document import Document
from sumsq.saving import write_whole
from sumsq.tables import Table
from sumsq.tables.formats import known_suffix
from sumsq.tables.html import page


@dataclass(frozen=True, repr=False)
class Explanation:
    """A worked analysis to read in a terminal or a notebook. It is immutable and picklable.

    Attributes
    ----------
    steps
        The numbers behind each F at full precision, one row for each term.
    """

    _document: Document
    steps: Table
    _inputs: tuple[Path, ...] = field(compare=False)

    @property
    def title(self) -> str:
        return self._document.title

    @property
    def notes(self) -> list[str]:
        """Sentences on what was dropped, aliased or left out."""
        return list(self._document.notes)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_text(self) -> str:
        """The explanation as it prints."""
        return forms.as_text(self._document)

    def to_html(self) -> str:
        """An HTML fragment with its own style, which loads nothing."""
        return html.as_html(self._document)

    def to_markdown(self) -> str:
        """GitHub-flavoured Markdown."""
        return forms.as_markdown(self._document)

    def to_latex(self) -> str:
        """An unnumbered LaTeX section. It needs the booktabs package."""
        return forms.as_latex(self._document)

    def to_json(self) -> str:
        """`{"title": ..., "rows": [...], "notes": [...], "sections": [...]}`; rows are `steps`."""
        return forms.as_json(self._document, self.steps)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .txt, .md, .tex, .html or .json file, whole and never over the data."""
        writers: dict[str, Callable[[], str]] = {
            ".txt": lambda: self.to_text() + "\n",
            ".md": self.to_markdown,
            ".tex": self.to_latex,
            ".html": lambda: page(self.title, self.to_html(), width="46em"),
            ".json": self.to_json,
        }
        suffix = known_suffix(path, writers, "use steps.save() for the numbers alone")
        write_whole(path, writers[suffix](), inputs=self._inputs)
