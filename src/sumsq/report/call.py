"""Python that repeats the analysis. It names files without their folders."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import takewhile
from pathlib import Path

from sumsq.data.files import File
from sumsq.formula.terms import Formula
from sumsq.report.analysis import Analysis
from sumsq.report.follow_ups import FollowUp
from sumsq.words import counted, label, printable

_LINE = 72


def fitting_call(analysis: Analysis) -> str:
    """A script that gives the report's ANOVA table, and writes the report again."""
    type = [] if analysis.type == 2 else [f"type={analysis.type}"]
    lines = [
        "import sumsq as sq",
        "",
        *_fit(analysis),
        f"print({_call('fit.anova', type)})",
        _call("fit.report", ['"report.html"', *type]),
    ]
    return "\n".join(lines)


def follow_up_calls(follow_up: FollowUp) -> str:
    """The calls on `fit` that give a follow-up's tables, at any size."""
    question = follow_up.question
    named = [question.slope, question.factor and question.factor.name]
    by = [factor.name for factor in question.by]
    arguments = [_literal(name) for name in named if name]
    arguments += [f"by={_literal(by[0] if len(by) == 1 else by)}"] if by else []
    verb = "slopes" if question.slope else "means"
    lines = [f"{verb} = {_call(f'fit.{verb}', arguments)}"]
    lines += [f"{verb}.pairs()"] if question.factor else []
    lines += [f"{verb}.trend()"] if follow_up.trends is not None else []
    if follow_up.simple_effects is not None:
        lines.append(_call("fit.simple_effects", arguments))
    return "\n".join(lines)


def _fit(analysis: Analysis) -> Iterator[str]:
    formula, options = analysis.model.dataset.formula, dict(analysis.options)
    if _is_matrix(formula):
        yield "# X is the matrix of predictors, and y the response."
        yield "fit = sq.fit_matrix(X, y)"
        return
    data, hints = "data", _hints(options.pop("data", None))
    if not analysis.inputs:
        yield "# data is the table that was analysed. It did not come straight from a file."
    else:
        if len(analysis.inputs) > 1:
            yield f"# The pattern must match the {counted(len(analysis.inputs), 'file')} analysed."
        data = _literal(file_pattern(analysis.inputs))
        if hints:
            yield f"data = {_call('sq.read', [data, *_keywords(hints)])}"
            data = "data"
    function = "sq.fit_summary" if analysis.from_summaries else "sq.fit"
    yield f"fit = {_call(function, [_literal(formula.text), data, *_keywords(options)])}"


def _is_matrix(formula: Formula) -> bool:
    """Only `fit_matrix` makes slopes of columns without saying so in the formula."""
    return "numeric" in formula.roles.values() and "numeric" not in formula.text


def _hints(file: File | None) -> dict[str, object]:
    given = {each.name: getattr(file, each.name) for each in fields(file)} if file else {}
    return {name: hint for name, hint in given.items() if name != "path" and hint not in (None, ())}


def file_pattern(paths: Sequence[Path]) -> str:
    """The file's name, or a glob for several from the folder that holds them all."""
    if len(paths) == 1:
        return paths[0].name
    folders = "**/" if len({path.parent for path in paths}) > 1 else ""
    letters = zip(*(path.stem for path in paths), strict=False)
    start = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, letters))
    suffixes = {path.suffix for path in paths}
    return f"{folders}{start}*{suffixes.pop() if len(suffixes) == 1 else ''}"


def _keywords(options: Mapping[str, object]) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in options.items()]


def _call(function: str, arguments: Sequence[str]) -> str:
    if len(line := f"{function}({', '.join(arguments)})") <= _LINE:
        return line
    return "\n".join([f"{function}(", *(f"    {each}," for each in arguments), ")"])


def _literal(value: object) -> str:
    """Source for a value. Levels are matched by their labels, so any other object is its label."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, int):
        return label(value)
    return printable(json.dumps(label(value), ensure_ascii=False))
