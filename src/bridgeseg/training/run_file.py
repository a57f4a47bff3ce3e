"""`run.json`: the settings that a run was begun with, and must go on with."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from bridgeseg.datasets import Sample
from bridgeseg.errors import InputError, UsageError
from bridgeseg.files import read_text, write_atomic
from bridgeseg.training.checkpoint import CHECKPOINT_FILE
from bridgeseg.training.config import NETWORK_ALONE, Config
from bridgeseg.training.tensor_files import WEIGHTS_FILE

T = TypeVar("T")

FORMAT_VERSION = 2
RUN_FILE = "run.json"
# The photos are compared by name, so data may move.
FREE_TO_CHANGE = {"device", "workers", "cuda_graph", "checkpoint_s", "data"}


class Record(msgspec.Struct, frozen=True):
    format_version: int
    photos: str  # A digest of the training photos' names.
    config: Config
    options: dict[str, Any] | None = None  # The network's, as it was built. A later release may ship another parent.


class _Versioned(msgspec.Struct):
    format_version: int = 0


def read_versioned(path: Path, kind: type[T], newest: int, remedy: str) -> T:
    """Read a JSON file that has a `format_version`. `remedy` tells the user what to do if it is damaged."""
    text = read_text(path)
    try:
        if msgspec.json.decode(text, type=_Versioned).format_version > newest:
            raise InputError(f"{path}: made by a newer bridgeseg. Upgrade to read it.")
        return msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError as error:
        raise InputError(f"{path}: damaged ({error}). {remedy}") from None


def begun_with(out: Path) -> Record | None:
    """Return the record of the run in a folder, if it has come far enough to be resumed."""
    path = out / RUN_FILE
    if not (path.exists() and any((out / name).exists() for name in (CHECKPOINT_FILE, WEIGHTS_FILE))):
        return None
    record = read_versioned(path, Record, FORMAT_VERSION, "Choose another --out.")
    if record.format_version > 1:
        return record
    # Version 1 took only weights from a parent, and its shipped networks had no options of their own.
    config = msgspec.structs.replace(record.config, **NETWORK_ALONE)
    options = config.options if config.start in (None, "default", "crack", "sheath") else None
    return Record(FORMAT_VERSION, record.photos, config, options)


def as_it_was_begun(config: Config, out: Path) -> Config:
    """Let the command that began a run without its parent's rules, as version 1 did, also resume it."""
    record = begun_with(out)
    if record is None or any(getattr(record.config, key) != value for key, value in NETWORK_ALONE.items()):
        return config
    return msgspec.structs.replace(config, **NETWORK_ALONE)


def claim(out: Path, config: Config, samples: Sequence[Sample], options: dict[str, Any]) -> None:
    """Record the run's settings in its folder, refusing a folder that holds anything but this same run."""
    photos = hashlib.sha256("\n".join(sample.name for sample in samples).encode(errors="replace")).hexdigest()
    if not (out / RUN_FILE).exists() and any(not path.name.startswith(".") for path in out.iterdir()):
        raise UsageError(f"{out} is neither empty nor a run folder. Choose another --out.")
    if old := begun_with(out):
        keys = [key for key in Config.__struct_fields__ if key not in FREE_TO_CHANGE]
        changed = [key for key in keys if getattr(old.config, key) != getattr(config, key)]
        if changed := changed + ["photos"] * (old.photos != photos):
            raise UsageError(
                f"{out} holds a run that differs in {', '.join(changed)}. Repeat its command to resume it, "
                "or choose another --out; --start goes on from a finished run."
            )
    write_atomic(
        out / RUN_FILE, msgspec.json.format(msgspec.json.encode(Record(FORMAT_VERSION, photos, config, options)))
    )
