"""What one run is asked to do, in a form that can be stored and sent to other machines."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg.grading import Rules
from bridgeseg.media.photo import MAX_MEGAPIXELS
from bridgeseg.scales import Row, ScaleOptions
from bridgeseg.store import Inspection


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `inspect`, as `inspection.json` keeps them. Paths are absolute."""

    model_paths: tuple[str, ...] = ("default",)  # Or the names of shipped ones.
    masks: str | None = None
    scale: ScaleOptions = ScaleOptions()
    table: str | None = None
    element: str | None = None
    material: str | None = None
    no_overlap: bool = False
    max_megapixels: float = MAX_MEGAPIXELS
    rules: Rules


@dataclass(frozen=True)
class Job:
    """What every photo of a run shares."""

    inspection: Inspection
    settings: Settings
    fingerprint: str  # Of the model files, or of the masks that stand in for them.
    sizing: str  # Of everything else that bears on sizes and grades.


@dataclass(frozen=True, slots=True)
class Task:
    """One photo or video."""

    name: str
    source: str  # Absolute.
    row: Row = field(default=Row())

    @property
    def path(self) -> Path:
        return Path(self.source)


@dataclass(frozen=True)
class Outcome:
    """How one task ended."""

    task: Task
    reused: bool = False  # Its defects were known already.
    failure: str | None = None  # One line that names the file and the cause.


def digest(*values: Any) -> str:
    """Return a short digest of JSON-able values."""
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:16]
