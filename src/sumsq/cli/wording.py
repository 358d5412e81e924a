"""The library's remedies, which name Python keywords and methods, in the command's own terms.

    Use vcov='HC3' or check()    ->    Use --vcov HC3 or `sumsq fit --show check`

Quoted text and the indented lines that show a formula are the user's, and stay as they are.
"""

import re

_KEYWORDS = (
    "adjust|alpha|at|by|cells|cluster|coding|correction|ddf|decimal|df|encoding|header|level|"
    "levels|kind|mark|method|missing|names|observed|outcomes|permutations|power|row|seed|sep|"
    "separator|sheet|statistic|subject|type|values|vcov|versus|weights|within|x"
)
_SHOWN = (
    "check coef describe design diagnostics effect_sizes random_effects sensitivity sphericity "
    "stats variance_components"
)
_PHRASES = {
    **{f"{verb}()": f"`sumsq fit --show {verb.replace('_', '-')}`" for verb in _SHOWN.split()},
    **{f"{verb}()": f"`sumsq {verb}`" for verb in ("anova", "compare", "explain", "means")},
    **{
        f"{verb}()": f"--{verb}" for verb in ("contrast", "interaction", "pairs", "trend", "versus")
    },
    "anova(permutations=)": "`sumsq anova --permutations`",
    "anova_many": "`sumsq anova`",
    "means('a', 'b')": "`sumsq means FILE FORMULA a b`",
    "means('g')": "`sumsq means FILE FORMULA g`",
    "means().pairs()": "`sumsq means --pairs`",
    "of f, n and power": "of --f, --n and --power",
    "plot('residuals')": "`sumsq fit --plot FILE --kind residuals`",
    "sq.read(path, missing=[...])": "--missing",
    "random=": "--no-random",
    "simple_effects('a', by='b')": "`sumsq means FILE FORMULA a --by b --simple-effects`",
    "simple_effects()": "--simple-effects",
    "slopes()": "--slope",
    "subject='id', within=['time']": "--subject id --within time",
    "test()": "`sumsq fit --test`",
    "to_markdown() or to_latex()": "--format markdown or latex",
    "Use manova": "Use `sumsq anova`",
    "weights='equal'": "--weighting equal",
}
_PIECE = re.compile(
    r"""^[ ]{2,}.*|(?<!\w)'.*?'(?!\w)|(?<!\w)".*?"(?!\w)|`.*?`"""
    rf"|(?<![\w.])(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})(?!\w)"
    rf"|(?<![\w.-])(?P<keyword>{_KEYWORDS})="
    r"""(?P<value>'.*?'|".*?"|\[.*?\]|\{.*?\}|\d+|(?![^\s.,;)]))""",
    re.MULTILINE,
)


def in_options(message: str) -> str:
    """`message` with options in place of keywords, and commands in place of methods."""
    return _PIECE.sub(_rewritten, message)


def _rewritten(piece: re.Match[str]) -> str:
    if piece["phrase"]:
        return _PHRASES[piece["phrase"]]
    if piece["keyword"]:
        return f"--{piece['keyword']} {_as_argument(piece['value'])}".rstrip()
    return piece[0]


def _as_argument(value: str) -> str:
    """A Python literal as it is typed in a shell: {'g': ['a', 'b']} becomes g=a,b."""
    if value.startswith(("[", "{")):
        parts = re.findall(r"""'.*?'|".*?"|[^][{}\s]""", value)
        value = "".join("=" if part == ":" else part.strip("'\"") for part in parts)
    else:
        value = value.strip("'\"")
    return value if re.fullmatch(r"(\w[\w=,.-]*)?", value) else f"'{value}'"
