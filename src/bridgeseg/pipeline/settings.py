"""The options of `inspect`: checked once, handed to every stage and machine, and kept in `inspection.json`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import msgspec

from bridgeseg.errors import UsageError
from bridgeseg.grading import Rules
from bridgeseg.media.photo import MAX_MEGAPIXELS
from bridgeseg.scales import ScaleOptions

if TYPE_CHECKING:
    from bridgeseg.store import Inspection

Clearable = Literal["scale", "element", "material", "rules", "no-overlap"]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Paths are absolute."""

    model_paths: tuple[str, ...] = ("default",)  # Or the names of shipped ones.
    masks: str | None = None
    scale: ScaleOptions = ScaleOptions()
    table: str | None = None
    element: str | None = None
    material: str | None = None
    no_overlap: bool = False
    max_megapixels: float = MAX_MEGAPIXELS
    rules: Rules  # The built-in ones, unless `own_rules`.
    own_rules: bool = False
    reference_code: str | None = None
    clear: tuple[Clearable, ...] = ()  # What the photos forget of earlier runs.

    def check(self) -> None:
        """Raise UsageError unless a run can start with these. Stored settings need not pass: folders come and go."""
        if self.masks is not None and self.model_paths:
            raise UsageError("Give --masks or --model, not both.")
        if self.masks is not None and not Path(self.masks).is_dir():
            raise UsageError(f"{self.masks}: no such folder of masks.")
        if not self.max_megapixels > 0:
            raise UsageError("--max-megapixels must be above zero.")
        if unknown := set(self.clear) - set(get_args(Clearable)):
            raise UsageError(f"Cannot clear {unknown.pop()!r}. Choose from: {', '.join(get_args(Clearable))}.")


def stored_settings(inspection: "Inspection") -> Settings:
    """Return the settings of an inspection's latest run."""
    return msgspec.convert(inspection.settings | {"rules": inspection.rules}, Settings)
