"""Find, outline and measure surface defects in photos and videos of bridges."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bridgeseg.errors import InputError, UsageError

# These libraries report usage by default, and read their switch when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

if TYPE_CHECKING:
    from bridgeseg.measuring import measure
    from bridgeseg.media.photo import read_photo
    from bridgeseg.pipeline import inspect
    from bridgeseg.segment import load_model
    from bridgeseg.store import open_inspection

__all__ = ["InputError", "UsageError", "inspect", "load_model", "measure", "open_inspection", "read_photo"]

# Loaded on first use, so that `--help` is quick and the bare install never meets torch.
_HOMES = {
    "inspect": "pipeline",
    "load_model": "segment",
    "measure": "measuring",
    "open_inspection": "store",
    "read_photo": "media.photo",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"bridgeseg.{_HOMES[name]}"), name)
    if name in ("nets", "training"):
        return import_module(f"bridgeseg.{name}")
    raise AttributeError(f"module 'bridgeseg' has no attribute {name!r}")
