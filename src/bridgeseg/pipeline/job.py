"""What one run is asked to do, in a form that can be stored and sent to other machines."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridgeseg.pipeline.settings import Settings
    from bridgeseg.scales import ScaleRow
    from bridgeseg.store import Inspection
    from bridgeseg.store.record import Head
    from bridgeseg.store.runs import Run

Progress = Callable[[float, float], None]  # (done, total), in files.


@dataclass(frozen=True)
class Job:
    """What every photo of a run shares."""

    inspection: "Inspection"
    settings: "Settings"
    fingerprint: str  # Of the model files, or of the masks that stand in for them.
    run: "Run"
    run_name: str  # Under which `run` is stored.
    alone: bool = False  # The inspection has one photo, so there is nothing to place it against.
    lost: "dict[str, list[Head]]" = field(default_factory=dict)  # Photos without their file, by their pixels' checksum.
    taken: frozenset[str] = frozenset()  # Identities that another file of the same picture may have.


@dataclass(frozen=True, slots=True)
class Task:
    """One photo or video."""

    name: str
    source: str  # Absolute.
    row: "ScaleRow | None" = None  # None unless this run's table has one for it.
    digest: str = ""  # Of its file, if that has been read already.
    alias: str = ""  # Its path below its input folder, if it is a renamed copy of the photo called `name`.

    @property
    def path(self) -> Path:
        return Path(self.source)


@dataclass(frozen=True)
class Outcome:
    """How one task ended."""

    task: Task
    reused: bool = False  # Its defects were known already.
    failure: str | None = None  # One line that names the file and the cause.
