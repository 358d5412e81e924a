"""A table as LaTeX that needs only the booktabs package."""

import re
import unicodedata

from sumsq.tables.display import Display, Shown

# In Unicode's order. A letter that TeX has no command for looks like a Latin one.
_LOWER_GREEK = r"""\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda \mu
\nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \varphi \chi \psi \omega"""
_UPPER_GREEK = r"""A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O \Pi P \Sigma T \Upsilon
\Phi X \Psi \Omega"""
_SIGNS = r"""\times \geq \leq \neq \approx \pm - \cdot \infty \surd \rightarrow \leftarrow \mu \sim
< > | ' \sum \in"""

_MATHEMATICS = {
    **dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _LOWER_GREEK.split(), strict=True)),
    **dict(zip("ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ", _UPPER_GREEK.split(), strict=True)),
    **dict(zip("×≥≤≠≈±−·∞√→←µ~<>|′∑∈", _SIGNS.split(), strict=True)),
    **{raised: f"^{{{mark}}}" for raised, mark in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)},
    **{lowered: f"_{digit}" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "η²p": r"\eta^2_p",
    "η²G": r"\eta^2_G",
    "ω²p": r"\omega^2_p",
    "ŷ": r"\hat{y}",
}

_REPLACEMENTS = {
    **{text: f"${command}$" for text, command in _MATHEMATICS.items()},
    **{special: "\\" + special for special in "&%$#_{}"},
    # After the \\ that ends a row, these would be read as its options.
    **{option: f"{{{option}}}" for option in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
}

# Two hyphens in a row would merge into a dash.
_SPECIAL = re.compile(
    "|".join([*map(re.escape, sorted(_REPLACEMENTS, key=len, reverse=True)), "-(?=-)"])
)


def as_latex(table: Display) -> str:
    """A `table` float with the title as its caption and the notes beneath."""
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{escape(table.title)}}}",
        r"\smallskip",
        *tabular(table),
        *_notes(table),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def tabular(table: Display) -> list[str]:
    """The lines of the grid alone."""
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    return [
        rf"\begin{{tabular}}{{{alignment or 'l'}}}",
        r"\toprule",
        " & ".join(escape(column.header) for column in table.columns) + r" \\",
        r"\midrule",
        *_body(table),
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _body(table: Display) -> list[str]:
    lines = []
    for position, cells in enumerate(zip(*map(_cells, table.columns), strict=True)):
        if position in table.breaks:
            lines.append(r"\addlinespace")
        lines.append(" & ".join(cells) + r" \\")
    return lines


def _notes(table: Display) -> list[str]:
    if not table.notes:
        return []
    return [
        r"\par\smallskip",
        r"\begin{minipage}{0.9\linewidth}\footnotesize",
        r"\textit{Note.}",
        *map(escape, table.notes),
        r"\end{minipage}",
    ]


def _cells(column: Shown) -> list[str]:
    return list(map(_number if column.numeric else escape, column.cells))


def _number(cell: str) -> str:
    digits, _, exponent = cell.partition("e")
    if exponent:
        return rf"${digits} \times 10^{{{int(exponent)}}}$"
    if cell.startswith(("<", ">")):
        return f"${{{cell[0]}}}{cell[1:]}$"
    return cell.replace("-", "$-$").replace("inf", r"$\infty$")


def escape(text: str) -> str:
    """`text` as LaTeX. Other scripts, such as Chinese, pass through for XeLaTeX or LuaLaTeX."""
    composed = unicodedata.normalize("NFC", text)
    return _SPECIAL.sub(lambda found: _REPLACEMENTS.get(found[0], "-{}"), composed)
