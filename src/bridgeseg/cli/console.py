"""What every command shows while it works. All of it goes to standard error, so `--json` output stays clean."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bridgeseg.errors import printable


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float], None]]:
    """Yield a function that takes (done, total) and moves a bar."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
