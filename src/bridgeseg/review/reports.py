"""Reports during a review: those in the folder never pass for current when they are not, and any can be downloaded.

`python -m bridgeseg.review.reports DIR` brings the folder's reports up to date. The server runs that as a process
of its own, which neither slows the page nor dies with the server.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from bridgeseg.errors import InputError
from bridgeseg.report import FORMATS, write_defaults, write_report
from bridgeseg.store import Inspection, open_inspection
from bridgeseg.store.edits import edits_lock
from bridgeseg.store.stale_pictures import redraw_reviewed

MARKER = "REPORTS-OUT-OF-DATE.txt"
_MARKER_TEXT = """\
defects.csv and report.html do not yet show the latest review. They are being written again, and then this file goes.
If it stays, close any program that has them open and run bridgeseg review on this folder.
"""
QUIET_S = 1.5  # A pause in the review this long starts the writing.
_LONGEST_WAIT_S = 60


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
        # The others were made with options that we do not know, and may have been sent to someone: they are kept.
        others = [self._folder / name for kind, name in FORMATS.items() if kind not in ("html", "csv")]
        for path in filter(Path.exists, [*others, self._folder / "defects-imperial.csv"]):
            made = time.strftime("%Y%m%d-%H%M%S", time.localtime(path.stat().st_mtime))
            kept = path.with_stem(f"{path.stem}.outdated-{made}")
            try:
                path.rename(kept)
            except OSError:
                raise InputError(f"Close {path} first: this change makes it out of date, so it is renamed.") from None
            self._notify(f"{path.name} does not show the latest review, and is now {kept.name}.")
        self._wake.set()

    def finish(self) -> None:
        """Return once the reports are up to date."""
        if (self._folder / MARKER).exists():
            self._notify("Bringing defects.csv and report.html up to date.")
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def _watch(self) -> None:
        while self._wake.wait():
            self._wake.clear()
            stopping = self._stopping
            if (self._folder / MARKER).exists():
                # -P keeps the working directory off the import path; a new session keeps Ctrl+C from the process.
                command = [sys.executable, "-P", "-m", __name__, str(self._folder)]
                subprocess.run(command, stdin=subprocess.DEVNULL, check=False, start_new_session=True)
            if stopping:
                return


def refresh(folder: Path, notify: Callable[[str], None]) -> None:
    """Write defects.csv and report.html until they show every edit, then remove the marker."""
    marker = folder / MARKER
    with FileLock(folder / ".reports.lock"):
        while marker.exists():
            latest = time.monotonic() + _LONGEST_WAIT_S
            while 0 <= time.time() - marker.stat().st_mtime < QUIET_S and time.monotonic() < latest:
                time.sleep(0.1)
            inspection = open_inspection(folder)
            with edits_lock(folder):  # No edit is half way between the marker and its own file.
                marker.write_text(started := f"{_MARKER_TEXT}Writing began at {time.ctime()}.\n")
            redraw_reviewed(inspection, notify)
            write_defaults(inspection)
            with edits_lock(folder):
                if marker.read_text() == started:
                    marker.unlink()


def write_download(inspection: Inspection, format: str, scratch: Path, notify: Callable[[str], None]) -> Path:
    """Write one report as a single file in `scratch`."""
    path = write_report(inspection, format, scratch, standalone=True, notify=notify)
    return Path(shutil.make_archive(str(path), "zip", path)) if path.is_dir() else path


if __name__ == "__main__":
    with suppress(AttributeError):  # Windows has no such call.
        os.nice(10)
    try:
        refresh(Path(sys.argv[1]), lambda message: print(message, file=sys.stderr))
    except (InputError, OSError) as error:
        sys.exit(f"The reports could not be brought up to date. {error}")
