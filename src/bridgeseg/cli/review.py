"""`bridgeseg review`."""

from pathlib import Path
from typing import Annotated

import typer

from bridgeseg.cli.console import complain


def review(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that inspect or cable wrote.")],
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8765, or any free port if that is taken.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
    add_class: Annotated[
        list[str] | None, typer.Option("--class", metavar="NAME", help="A class of your own to offer. Repeatable.")
    ] = None,
) -> None:
    """Check and correct the defects of an inspection in your browser."""
    from bridgeseg.review.server import serve

    serve(folder, port, browser=browser, classes=add_class or [], notify=complain)
