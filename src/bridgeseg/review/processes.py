"""Long work runs in processes of its own, so that it never slows the page."""

import os
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

from bridgeseg.tuning import tune_process

_NICENESS = 5  # A third of the server's share of a busy core. With much less, other programs would starve it.


def start(module: str, *arguments: object, piped: bool = False) -> "subprocess.Popen[bytes]":
    """Run `main` of one of this package's modules, out of reach of Ctrl+C and behind the server for a core."""
    # -P keeps the working directory off the import path.
    command = [sys.executable, "-P", "-m", __name__, module, *map(str, arguments)]
    stdin, stdout = (subprocess.PIPE, subprocess.PIPE) if piped else (subprocess.DEVNULL, None)
    # Not a new session: Linux gives each session an equal share of the cores, however nice its processes are.
    process = subprocess.Popen(command, stdin=stdin, stdout=stdout, process_group=0)
    with suppress(AttributeError, OSError):  # Windows has no such call.
        os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _NICENESS)
    return process


if __name__ == "__main__":
    tune_process()
    sys.exit(import_module(f"{__package__}.{sys.argv[1]}").main(*sys.argv[2:]))
