"""Inspecting from the page: starting, cancelling and resuming. The work is done by `worker`."""

import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import Timeout

from bridgeseg.errors import UsageError
from bridgeseg.review.orders import JobFiles, JobProgress, Order, PhotoFolder
from bridgeseg.review.problems import note_problems
from bridgeseg.review.processes import start
from bridgeseg.scales import ScaleOptions

_GRACE_S = 5  # A cancelled run gets this long to stop by itself. Killing it loses only the photos in hand.


class Jobs:
    def __init__(self, folder: Path, models: Sequence[str], outdate: Callable[[], None]) -> None:
        self._folder, self._files, self._outdate = folder, JobFiles(folder), outdate
        self._models = [_located(model) for model in models]
        self._lock, self._thread = threading.RLock(), threading.Thread()
        self._supervising = False

    def order(self, paths: list[str], parts: list[PhotoFolder], scale: ScaleOptions, refused: list[str]) -> None:
        """Inspect these after whatever is under way. `refused` says which files never arrived, and why."""
        note_problems(self._folder, refused)
        self._begin(Order(paths, parts, scale, self._models) if paths else None, len(refused))

    def compare(self, before: Path) -> None:
        self._begin(Order([], before=str(before)))

    def _begin(self, order: Order | None, failed: int = 0) -> None:
        with self._lock:
            if not self._running():
                for path in self._files.orders():  # Adding one photo must not restart a job that was cancelled.
                    path.rename(path.with_suffix(".paused"))
                self._files.report(JobProgress(time.time_ns() // 1000, failed=failed))
            if order:
                self._files.add(order)
                self._run()

    def resume(self) -> None:
        with self._lock:
            for path in self._files.paused():
                path.rename(path.with_suffix(".json"))
            if not self._running():
                self._files.report(JobProgress(time.time_ns() // 1000))
            self._run()

    def _run(self) -> None:
        with self._lock:
            self._files.cancel.unlink(missing_ok=True)
            if not self._supervising and self._files.orders():
                self._supervising = True
                self._thread = threading.Thread(target=self._supervise, daemon=True)
                self._thread.start()

    def cancel(self) -> None:
        if self._running():
            self._files.cancel.touch()

    def drop(self) -> None:
        """Forget what is left to do."""
        with self._lock:
            for path in () if self._running() else self._files.orders() + self._files.paused():
                path.unlink()

    def finish(self) -> None:
        """Stop this server's run. It can be resumed from the next."""
        if self._supervising:
            self.cancel()
            self._thread.join()

    def status(self) -> dict[str, Any]:
        running = self._running()
        stopping = running and (self._files.cancel.exists() or not (self._supervising or self._files.at_work("server")))
        states = {
            "running": running,
            "stopping": stopping,
            "waiting": bool(self._files.orders() or self._files.paused()),
        }
        return msgspec.structs.asdict(self._files.progress()) | states

    def _running(self) -> bool:
        with self._lock:  # Asking takes the worker's lock for a moment, and two must not ask at once.
            return self._supervising or self._files.at_work("worker")

    def _supervise(self) -> None:
        with self._files.lock("server"):  # The worker stops when nobody holds this, as after a kill.
            while True:
                finished = self._files.orders() and self._work()
                with self._lock:
                    if not (finished and self._files.orders()):
                        self._supervising = False
                        break
        if self._files.orders():
            with suppress(OSError, Timeout):
                self._outdate()  # A run that stops early has placed nothing, and written no report.

    def _work(self) -> bool:
        """Run the worker to its end, and tell whether it has done all its orders."""
        worker = start("worker", self._folder)
        patience = _GRACE_S
        while worker.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(1)
            patience = patience - 1 if self._files.cancel.exists() else _GRACE_S
            if patience < 0:
                worker.kill()
        return worker.returncode == 0


def _located(model: str) -> str:
    from bridgeseg.segment.model import SHIPPED

    if model not in SHIPPED and not Path(model).exists():
        raise UsageError(f"{model}: no such model.")
    return model if model in SHIPPED else str(Path(model).resolve())
