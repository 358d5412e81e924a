"""How options are declared once and shared.

A group of options is a dataclass. A command that has a parameter of that type gets each field as
an option of its own, and receives them together as one record.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand

Command = Callable[..., None]


def option(metavar: str | None, help: str, *names: str, section: str = "Options") -> Any:
    """An option whose default is the library's, and so is given in `help` if at all."""
    return typer.Option(
        *names, metavar=metavar, help=help, show_default=False, rich_help_panel=section
    )


def argument(metavar: str, help: str) -> Any:
    """A positional argument."""
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def flattened(command: Command) -> Command:
    """`command`, with the fields of its groups in place of the groups."""
    parameters = {each.name: each for each in _leaves(command)}

    def run(**options: object) -> None:
        _call(command, options)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    run.__dict__["__signature__"] = inspect.Signature(list(parameters.values()))
    return run


def _leaves(target: Callable[..., object]) -> Iterator[inspect.Parameter]:
    for each in inspect.signature(target).parameters.values():
        if is_dataclass(each.annotation) and callable(each.annotation):
            yield from _leaves(each.annotation)
        else:
            yield each.replace(kind=each.KEYWORD_ONLY)


def _call(target: Callable[..., object], options: dict[str, object]) -> object:
    arguments = {
        name: options[name] if name in options else _call(each.annotation, options)
        for name, each in inspect.signature(target).parameters.items()
    }
    return target(**arguments)


class SectionedCommand(TyperCommand):
    """Plain help, with the options under the headings of their groups and the command's first."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, TyperArgument):
                sections["Arguments"].append((str(parameter.metavar), str(parameter.help)))
            elif record := parameter.get_help_record(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or "Options"
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
