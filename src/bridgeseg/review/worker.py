"""The process that carries out the page's orders, and says how far it has come."""

import csv
import threading
import time
from pathlib import Path

from bridgeseg.errors import InputError
from bridgeseg.pipeline import add_photos
from bridgeseg.pipeline.inputs import find_inputs
from bridgeseg.pipeline.job import Outcome
from bridgeseg.review.orders import JobFiles, Order
from bridgeseg.review.problems import note_problems
from bridgeseg.review.reports import is_held
from bridgeseg.scales import ScaleOptions

_REPORT_EVERY_S = 0.2


class _Stopped(BaseException):
    """Not an Exception, so that it never passes for one photo's failure."""


class _Watch:
    """Hears of each step of a run, passes it on, and stops the run when that is wanted."""

    def __init__(self, folder: Path, files: JobFiles) -> None:
        self._folder, self._files, self.progress = folder, files, files.progress()
        self._lock, self._reported = threading.Lock(), 0.0
        self._pace_from: tuple[float, float] | None = None  # A time, and how many were done by then.
        self._warnings: dict[str, None] = {}

    def begin(self, *, comparing: bool) -> None:
        self.progress.comparing, self.progress.done, self.progress.total = comparing, 0, 0
        self.progress.error = self.progress.seconds_left = self._pace_from = None
        self._files.report(self.progress)

    def step(self, done: float, total: float) -> None:
        with self._lock:
            now = time.monotonic()
            self._pace_from = since, done_then = self._pace_from or (now, done)
            left = (total - done) * (now - since) / (done - done_then) if done >= done_then + 1 else None
            self.progress.done, self.progress.total, self.progress.seconds_left = done, total, left
            if now - self._reported >= _REPORT_EVERY_S or done >= total:
                self._reported = now
                self._files.report(self.progress)
                self.stop_if_wanted()

    def stop_if_wanted(self) -> None:
        if self._files.cancel.exists() or not self._files.at_work("server"):
            raise _Stopped

    def count(self, outcome: Outcome) -> None:
        if outcome.failure:
            self.progress.failed += 1
            self._warnings.pop(outcome.failure, None)  # The inspection lists it, until the file is put right.
        elif outcome.reused:
            self.progress.reused += 1
            self._pace_from = None  # Those that were done before say nothing of the time that the rest will take.
        else:
            self.progress.inspected += 1
            self._reported = 0  # The next word may be long in coming, so this one is not held back.

    def warn(self, line: str) -> None:
        self._warnings[line] = None

    def close(self) -> None:
        note_problems(self._folder, self._warnings)
        self._files.report(self.progress)


def _write_table(folder: Path, order: Order, path: Path) -> None:
    """Write each photo's element and material as a table for `inspect`."""
    parts = {Path(part.folder): part for part in order.parts}
    inputs = find_inputs([Path(one) for one in order.paths], folder)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_ALL)
        table.writerow(["photo", "element", "material"])
        for photo in (root / name for root, names in inputs.below.items() for name in names):
            if part := parts.get(photo.parent):
                table.writerow([photo, part.element, part.material])


def _compare(folder: Path, before: str, watch: _Watch) -> None:
    from bridgeseg.changes import find_changes

    try:
        find_changes(before, folder, progress=watch.step, notify=watch.warn)
    except InputError as error:  # Such as two unrelated inspections: resuming would not help.
        watch.progress.error = str(error)
        watch.warn(str(error))


def _carry_out(folder: Path, order: Order, files: JobFiles, watch: _Watch) -> None:
    watch.begin(comparing=order.before is not None)
    while is_held(folder):  # Waiting for another run, or for the review's own linking, is worth no warning.
        watch.stop_if_wanted()
        time.sleep(_REPORT_EVERY_S)
    if order.before is not None:
        _compare(folder, order.before, watch)
        return
    if order.parts:
        _write_table(folder, order, files.table)
    add_photos(
        folder,
        order.paths,
        watch.step,
        watch.warn,
        models=order.models,
        scale=None if order.scale == ScaleOptions() else order.scale,
        table=files.table if order.parts else None,
        on_outcome=watch.count,
    )


def work(folder: Path) -> bool:
    """Tell whether every order has been carried out. One that has not stays, to be resumed."""
    files = JobFiles(folder)
    with files.lock("worker"):
        watch = _Watch(folder, files)
        try:
            while orders := files.orders():
                _carry_out(folder, files.read(orders[0]), files, watch)
                orders[0].unlink()
        except _Stopped:
            pass
        except (InputError, OSError) as error:
            watch.progress.error = str(error)
        finally:
            watch.close()
        return not orders


def main(folder: str) -> int:
    return 0 if work(Path(folder)) else 1
