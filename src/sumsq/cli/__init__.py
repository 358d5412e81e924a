"""The `sumsq` command. It turns options into calls of the public API, and holds no statistics."""

from collections.abc import Sequence

import click

from sumsq.cli.app import make_app
from sumsq.cli.front import in_shell
from sumsq.cli.streams import tell
from sumsq.errors import SumsqError

__all__ = ["main"]

# What a shell reports for a program that Ctrl-C has ended.
_INTERRUPTED = 130


def main(arguments: Sequence[str]) -> int:
    """Run the command with these arguments, and give its exit status."""
    try:
        app = make_app(arguments[0] if arguments else "")
        return int(app.main(arguments, "sumsq", standalone_mode=False) or 0)
    except SystemExit as ending:
        return int(ending.code or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (KeyboardInterrupt, click.Abort):
        return _INTERRUPTED
    except SumsqError as error:
        return _fail(error.worded(in_shell))
    except MemoryError:
        return _fail("Out of memory. Use fewer terms, levels or rows, or a larger machine.")


def _fail(message: str) -> int:
    tell(f"Error: {message}")
    return 1
