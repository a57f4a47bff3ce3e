"""What every command shows while it works. All of it goes to standard error, so `--json` output stays clean."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bridgeseg.errors import printable


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


def escape_what_cannot_be_encoded() -> None:
    """Windows gives redirected output a code page, which lacks most of the world's letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def flush_output() -> None:
    """Write what is left of the output now, while a failure can still be told in one line."""
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python would try again as it exits.
        if not isinstance(error, BrokenPipeError):  # The reader, such as `head`, has seen enough.
            raise


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float], None]]:
    """Yield a function that takes (done, total) and moves a bar, if anyone is there to see it."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
