"""The files in `.job/`, through which the server and the process that inspects for it talk. They outlast both."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from bridgeseg.files import write_atomic
from bridgeseg.scales import ScaleOptions
from bridgeseg.store.versions import FORMAT, decode_versioned

JOB = ".job"


class PhotoFolder(msgspec.Struct, forbid_unknown_fields=True):
    """What the photos directly in one folder show."""

    folder: str
    element: str = ""
    material: str | None = None


class Order(msgspec.Struct):
    """One run of `inspect`, or with `before` of `changes`, that is still to be finished."""

    paths: list[str]
    parts: list[PhotoFolder] = []
    scale: ScaleOptions = ScaleOptions()
    models: list[str] = []
    before: str | None = None
    format: int = FORMAT


class JobProgress(msgspec.Struct):
    started: int = 0  # Tells one job from the next.
    done: float = 0
    total: float = 0
    seconds_left: float | None = None
    inspected: int = 0
    reused: int = 0
    failed: int = 0
    comparing: bool = False
    error: str | None = None


class JobFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / JOB
        self.cancel = self.folder / "cancel"  # Exists to ask for a stop.
        self.table = self.folder / "elements.csv"

    def lock(self, holder: str) -> FileLock:
        """Return the lock that the "server" or the "worker" holds for as long as it is at work."""
        return FileLock(self.folder / f"{holder}.lock", thread_local=False)

    def at_work(self, holder: str) -> bool:
        if not self.folder.is_dir():
            return False
        try:
            with self.lock(holder).acquire(blocking=False):
                return False
        except OSError as error:  # Any other means a folder that cannot be written to.
            return isinstance(error, Timeout)

    def add(self, order: Order) -> None:
        write_atomic(self.folder / f"order-{time.time_ns()}.json", msgspec.json.encode(order), durable=True)

    def orders(self) -> list[Path]:
        return sorted(self.folder.glob("order-*.json"))

    def paused(self) -> list[Path]:
        """List the orders that were stopped, and that later ones have passed."""
        return sorted(self.folder.glob("order-*.paused"))

    def read(self, path: Path) -> Order:
        return decode_versioned(path, path.read_bytes(), Order)

    def progress(self) -> JobProgress:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self.folder / "progress.json").read_bytes(), type=JobProgress)
        return JobProgress()

    def report(self, progress: JobProgress) -> None:
        with suppress(PermissionError):  # On Windows, while the server reads it. The next report will do.
            write_atomic(self.folder / "progress.json", msgspec.json.encode(progress))
