"""`sumsq app`: the whole analysis in a browser."""

from typing import Annotated

from sumsq.cli.declaring import argument, option
from sumsq.cli.streams import show, tell


def app(
    file: Annotated[str | None, argument("FILE", "Data or a .sumsq file to start with.")] = None,
    no_browser: Annotated[bool, option(None, "Only print the address.")] = False,
    port: Annotated[int, option("N", "The port to listen on. Default: any free one.")] = 0,
) -> None:
    """Do the whole analysis in a browser, with no code.

    It runs on this computer alone, and works offline. Ctrl-C stops it.

    \b
    Example:
      sumsq app
    """
    from sumsq.app import serve

    serve(file, port, not no_browser, _announce)


def _announce(address: str) -> None:
    show(address)
    tell("sumsq is running at this address. Keep this window open, and press Ctrl-C to stop.")
