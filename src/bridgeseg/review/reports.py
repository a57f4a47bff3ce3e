"""Reports during a review: those in the folder never pass for current when they are not.

`main` brings a folder's reports up to date. The server runs it as a process of its own, which neither slows the page
nor dies with the server.
"""

import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from bridgeseg.errors import InputError
from bridgeseg.report import write_defaults
from bridgeseg.report.outdated import set_aside
from bridgeseg.review.processes import start
from bridgeseg.store import holding, open_inspection
from bridgeseg.store.edits import edits_lock

MARKER = "REPORTS-OUT-OF-DATE.txt"
_MARKER_TEXT = """\
The tables and report.html do not yet show the latest review. They are being written again, and then this file goes.
If it stays, close any program that has them open and run bridgeseg review on this folder.
"""
QUIET_S = 1.5  # A pause in the review this long starts the writing.
_LONGEST_WAIT_S = 60
_LOOK_AGAIN_S = 2
_HELD = 3  # The exit status that says so.


class Reports:
    """Keeps the reports in an inspection folder in step with its edits."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        self._folder, self._notify = folder, notify
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._wake.set()  # An earlier server may have left work.

    def outdate(self) -> None:
        """Call with the edits' lock held, before a change is saved."""
        (self._folder / MARKER).write_text(_MARKER_TEXT)
        try:
            set_aside(self._folder, self._notify, exports=True)
        except InputError as error:
            raise OSError(str(error)) from None  # Not a refusal: the page keeps the change and tries again.
        self._wake.set()

    def finish(self) -> None:
        """Return once the reports are up to date."""
        if (self._folder / MARKER).exists():
            self._notify("Bringing the tables and report.html up to date.")
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def _watch(self) -> None:
        waiting = False  # For a run of `inspect` to end.
        while True:
            self._wake.wait(_LOOK_AGAIN_S if waiting else None)
            self._wake.clear()
            stopping, waiting = self._stopping, False
            if (self._folder / MARKER).exists():
                waiting = is_held(self._folder) or start("reports", self._folder).wait() == _HELD
            if stopping:
                return


def is_held(folder: Path) -> bool:
    """Tell whether a run has the folder."""
    with holding(folder, wait=False) as free:
        return not free


def refresh(folder: Path, notify: Callable[[str], None]) -> bool:
    """Write the tables and report.html until they show every edit, then remove the marker.

    Returns False, with the marker still there, if a run of `inspect` holds the folder.
    """
    from bridgeseg.pipeline import update_register

    marker = folder / MARKER
    with FileLock(folder / ".reports.lock"):
        while marker.exists():
            latest = time.monotonic() + _LONGEST_WAIT_S
            while 0 <= time.time() - marker.stat().st_mtime < QUIET_S and time.monotonic() < latest:
                time.sleep(0.1)
            with edits_lock(folder):  # No edit is half way between the marker and its own file.
                marker.write_text(started := f"{_MARKER_TEXT}Writing began at {time.ctime()}.\n")
            if not update_register(folder):
                return False
            write_defaults(open_inspection(folder), notify)
            with edits_lock(folder):
                if marker.read_text() == started:
                    marker.unlink()
    return True


def main(folder: str) -> int:
    try:
        return 0 if refresh(Path(folder), lambda message: print(message, file=sys.stderr)) else _HELD
    except (InputError, OSError) as error:
        sys.exit(f"The reports could not be brought up to date. {error}")
