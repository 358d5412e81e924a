"""An analysis as plain data: the formula, the options, and the hints for reading the file.

Each option is one field of `Spec`. The command's options, the printed calls, the saved file and
any form that edits a `Spec` are all made from `SETTINGS`, which lists those fields.
"""

# ruff: noqa: RUF009 (`_option` gives a field, not a shared default)
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any, Literal, Self, get_args

from sumsq.data.files import File
from sumsq.design.coding import Coding
from sumsq.errors import OptionError, as_list, choice
from sumsq.formula.syntax import parse
from sumsq.notes import Option
from sumsq.words import label, quoted

Vcov = Literal["classical", "robust", "welch", "HC0", "HC1", "HC2", "HC3", "CR1"]
Criterion = Literal["reml", "ml"]
Correction = Literal["gg", "hf", "none"]
Ddf = Literal["auto", "satterthwaite", "kenward-roger"]
Levels = Mapping[str, Iterable[object] | Mapping[Any, str]]

# Whose keyword an option is: `fit`'s, `fit_summary`'s, `read`'s or `stack`'s.
SettingGroup = Literal["model", "summaries", "reading", "stacking"]
ValueShape = Literal[
    "choice",  # one of `choices`
    "flag",  # true or false
    "integer",
    "text",
    "list",  # of text
    "column",  # the name of a column of the data
    "columns",
    "levels",  # for each column, its levels in order, or a name for each code
    "mapping",  # for each column or expression, some text
]


@dataclass(frozen=True, slots=True)
class Setting:
    """What a front needs to offer one option. `placeholder` stands for its value in help."""

    name: str
    default: object
    section: SettingGroup
    shape: ValueShape
    help: str
    choices: tuple[str, ...]
    placeholder: str


def _option(
    section: SettingGroup,
    shape: ValueShape,
    help: str,
    placeholder: str = "NAME",
    *,
    choices: object = None,
) -> Any:
    """A field of `Spec`. The default of a choice is the first in its Literal."""
    default = get_args(choices)[0] if choices else False if shape == "flag" else None
    placeholder = {"column": "COLUMN", "columns": "LIST", "list": "LIST"}.get(shape, placeholder)
    about = (section, shape, help, get_args(choices), placeholder)
    return field(default=default, metadata={"about": about})


@dataclass(frozen=True)
class Spec:
    """Everything about a fit but its data. It checks each value, and keeps it as text or tuples.

    `file` is what the printed calls name: a file or a pattern without its folder, or "-" for
    standard input. It is never opened. A `matrix` fit takes the formula's columns as they are.
    """

    formula: str
    file: str | None = None
    matrix: bool = False

    weights: str | None = _option("model", "column", "Precision weights.")
    blocks: tuple[str, ...] | None = _option(
        "model", "columns", "Blocks: fitted, but left out of figures and follow-ups."
    )
    levels: Levels | None = _option(
        "model", "levels", "The order of levels, or names for codes.", "NAME=LIST"
    )
    labels: Mapping[str, str] | None = _option(
        "model", "mapping", "What titles, axes and sentences call a column.", "NAME=TEXT"
    )
    coding: Coding = _option("model", "choice", "How coefficients code factors.", choices=Coding)
    vcov: Vcov = _option("model", "choice", "The covariance, if variances differ.", choices=Vcov)
    cluster: str | None = _option("model", "column", "Clusters, for cluster-robust errors.")
    variances: str | None = _option("model", "column", "Each level has its own residual variance.")
    subject: str | None = _option("model", "column", "The subjects of repeated measures.")
    within: tuple[str, ...] | None = _option("model", "columns", "The within-subject factors.")
    method: Criterion = _option(
        "model", "choice", "How variances are estimated.", choices=Criterion
    )
    ddf: Ddf = _option("model", "choice", "The denominator df under them.", choices=Ddf)
    ranks: bool = _option("model", "flag", "Test ranks: Kruskal-Wallis, Friedman or factorial.")

    n: str | None = _option("summaries", "column", "Each cell's count.")
    sd: str | None = _option("summaries", "column", "Each cell's standard deviation.")

    sheet: str | int | None = _option("reading", "text", "The sheet of a workbook, or its number.")
    header: int | None = _option("reading", "integer", "The row of column names, from 1.", "N")
    separator: str | None = _option("reading", "text", "Between fields: ';' or tab, say.", "MARK")
    decimal: str | None = _option("reading", "text", "The decimal mark: '.' or ','.", "MARK")
    encoding: str | None = _option("reading", "text", "Such as utf-8 or cp1252.")
    missing: tuple[str, ...] | None = _option("reading", "list", "More marks of a missing value.")
    fill: tuple[str, ...] | None = _option(
        "reading", "list", "Fill these columns' blanks downward."
    )
    range: str | None = _option("reading", "text", "The table's cells, such as D2:E10.", "CELLS")
    keep: tuple[str, ...] | None = _option(
        "reading", "list", "Values or columns that are data as they stand."
    )

    stack: tuple[str, ...] | None = _option(
        "stacking", "list", "Stack these columns, or a pattern such as 'pre*'."
    )
    names: tuple[str, ...] | None = _option(
        "stacking", "list", "The new factor or factors. Default: name."
    )
    values: str | None = _option("stacking", "text", "The new response. Default: value.")
    sep: str | None = _option("stacking", "text", "Split each name among the factors.", "MARK")
    row: str | None = _option("stacking", "text", "A new column that numbers the rows, as ids.")

    def __post_init__(self) -> None:
        if not isinstance(self.formula, str):
            parse(self.formula)
        for name, setting in SETTINGS.items():
            if (value := getattr(self, name)) is not setting.default:
                object.__setattr__(self, name, _checked(setting, value))
        if hints := self.given("reading"):
            File(b"", **hints)
        if not self.stack:
            for name in self.given("stacking"):
                raise OptionError(Option(name), " goes with ", Option("stack"), ".")
        if self.vcov == "CR1" and not self.cluster:
            raise OptionError(Option("vcov", "CR1"), " goes with ", Option("cluster"), ".")
        if self.vcov not in ("classical", "robust", "CR1") and self.cluster:
            raise OptionError(
                Option("cluster"),
                " already chooses the covariance (CR2), so it cannot go with ",
                Option("vcov", self.vcov),
                ". Keep one.",
            )

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """The spec that a public function was called with, given its `locals()`."""
        options = {name: value for name, value in arguments.items() if name in SETTINGS}
        return cls(arguments["formula"], **options)

    def given(self, *sections: SettingGroup) -> dict[str, Any]:
        """The options that are not at their defaults, in these sections or in all."""
        return {
            name: value
            for name, setting in SETTINGS.items()
            if (value := getattr(self, name)) != setting.default
            and (setting.section in sections or not sections)
        }

    def columns(self) -> list[tuple[str, str]]:
        """Each option that names a column, with the name."""
        return [
            (name, column)
            for name, value in self.given().items()
            if SETTINGS[name].shape in ("column", "columns", "levels")
            for column in ([value] if isinstance(value, str) else value)
        ]

    def reading(self, file: File) -> Self:
        """The spec with the name and the hints of `file`."""
        return replace(self, **file.origin.options)


SETTINGS = {
    each.name: Setting(each.name, each.default, *each.metadata["about"])
    for each in fields(Spec)
    if each.metadata
}


def settings(*sections: SettingGroup) -> list[Setting]:
    """The options of these sections, in order."""
    return [each for each in SETTINGS.values() if each.section in sections]


def _checked(setting: Setting, value: Any) -> object:
    """`value` as plain data. Levels are matched by their labels, so that is what is kept."""
    name = setting.name
    match setting.shape:
        case "choice":
            return choice(name, value, setting.choices)
        case "flag":
            return choice(name, value, (False, True))
        case "column":
            return _column(name, value)
        case "columns":
            return tuple(dict.fromkeys(_column(name, each) for each in as_list(value))) or None
        case "list":
            return tuple(map(label, as_list(value))) or None
        case "levels" | "mapping":
            example = ["low", "high"] if setting.shape == "levels" else "Dose (mg)"
            if not isinstance(value, Mapping):
                raise OptionError(Option(name), f" takes a dict such as {{'dose': {example!r}}}.")
            return {
                _column(name, key): (_order if setting.shape == "levels" else _label)(key, each)
                for key, each in value.items()
            } or None
        case _:
            if not isinstance(value, str | Integral):
                raise OptionError(Option(name), f" cannot be {type(value).__name__} values.")
            return int(value) if isinstance(value, Integral) else value


def _column(option: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise OptionError(
            Option(option),
            f" takes the name of a column, not {type(value).__name__} values. Put them in the "
            "data as a column.",
        )
    return str(value)


def _label(name: str, given: object) -> str:
    if not isinstance(given, str):
        raise OptionError(
            f"The label of {quoted(name)} must be text, not {type(given).__name__}. To rename its "
            "levels, use ",
            Option("levels"),
            ".",
        )
    return given


def _order(column: str, given: object) -> tuple[str, ...] | dict[str, str]:
    if isinstance(given, Mapping):
        return {label(code): "" if name is None else label(name) for code, name in given.items()}
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise OptionError(f"The levels of {quoted(column)} must be a list.")
    return tuple(map(label, given))
