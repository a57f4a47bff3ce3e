"""Runs: the models and rules that gave a photo its defects. A later run cannot regrade or misdescribe it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from bridgeseg.files import write_atomic
from bridgeseg.grading import Rules, stored_rules
from bridgeseg.store.staleness import digest
from bridgeseg.store.versions import FORMAT, encode, read_derived

RUNS = "runs"
# Format 1 lists only the folder's classes, with those of earlier models and of the reviewer. These were its models'.
_CRACK, _AREA = ("crack",), ("exposed_rebar", "spalling", "corrosion", "efflorescence")
_FORMAT_1_CLASSES = {
    "default": _CRACK + _AREA,
    "crack": _CRACK,
    "area": _AREA,
    "sheath": ("crack", "scratch", "spalling", "attachment"),
}


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """Reports print these and are passed on to clients, so they hold no paths."""

    format: int = FORMAT
    version: str = ""  # Of bridgeseg.
    models: tuple[str, ...] = ()
    from_masks: bool = False  # Another tool's masks stood in for a model.
    classes: tuple[str, ...] = ()  # What was looked for.
    listing_confidence: dict[str, float] = {}
    rules: Rules
    own_rules: bool = False  # The user gave them, so a photo keeps them through later runs.


def save_run(folder: Path, run: Run) -> str:
    """Store a run under the digest of its contents, and return that. Safe from many workers at once."""
    name = digest(run)
    if read_run(folder, name) is None:
        write_atomic(folder / RUNS / f"{name}.json", msgspec.json.format(encode(run)), durable=True)
    return name


def read_run(folder: Path, name: str) -> Run | None:
    return read_derived(folder / RUNS / f"{name}.json", Run) if name.isalnum() else None


def latest_run(settings: Mapping[str, Any], classes: tuple[str, ...]) -> Run:
    """Return the run that an inspection's header describes, for the photos that name none."""
    models = tuple(settings.get("models", ()))
    if models and all(name in _FORMAT_1_CLASSES for name in models):
        classes = tuple(dict.fromkeys(label for name in models for label in _FORMAT_1_CLASSES[name]))
    return Run(
        version=settings.get("version", ""),
        models=models,
        from_masks=bool(settings.get("masks")),
        classes=tuple(settings.get("classes", classes)),
        rules=stored_rules(settings),
    )
