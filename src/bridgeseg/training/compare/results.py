"""What one trial leaves behind: a small JSON file, from which every table and plot is made."""

from pathlib import Path
from typing import Any

import msgspec

from bridgeseg.errors import UsageError
from bridgeseg.files import write_atomic
from bridgeseg.segment import ModelCard
from bridgeseg.training.checkpoint import History
from bridgeseg.training.compare.comparison import Trial
from bridgeseg.training.run_file import FREE_TO_CHANGE, read_versioned

FORMAT_VERSION = 1


class Result(msgspec.Struct, frozen=True):
    seed: int
    settings: dict[str, Any]  # As they were given. Only these are checked, so a later release's defaults may differ.
    config: dict[str, Any]  # Every setting, for the record.
    card: ModelCard
    photos: str  # A digest of the photos' names and splits.
    device: str
    parameters: int
    gmac: float  # On 512 x 512 px.
    history: History
    # One entry for each group of test photos, so that arms can be compared on the same resampled sets.
    test_photos: list[int]
    counts: list[list[list[int]]]  # (classes, 3): hit, false and missed pixels of each class's own mask.
    confusion: list[list[list[int]]]  # (1 + classes, 1 + classes) of the flattened masks; rows are the labels.
    format_version: int = FORMAT_VERSION


def result_path(out: Path, trial: Trial) -> Path:
    return out / "results" / f"{trial.name}.json"


def save_result(out: Path, trial: Trial, result: Result) -> None:
    write_atomic(result_path(out, trial), msgspec.json.encode(result) + b"\n", durable=True)


def read_result(out: Path, trial: Trial) -> Result | None:
    """Return a finished trial's result. One that was made with other settings is refused, never reused."""
    if not (path := result_path(out, trial)).exists():
        return None
    result = read_versioned(path, Result, FORMAT_VERSION, "Delete it to run that arm again.")
    keys = sorted((result.settings | trial.settings).keys() - FREE_TO_CHANGE)
    if changed := [key for key in keys if result.settings.get(key) != trial.settings.get(key)]:
        raise UsageError(f"{path} was made with other {', '.join(changed)}. Restore them, or choose another --out.")
    return result
