"""What a user can say about a photo's scale."""

import msgspec

from bridgeseg.errors import InputError, UsageError

# Far wider than real use: these catch a wrong unit, not an unusual camera.
RANGES = {"mm_per_px": (1e-5, 1e5), "distance_m": (0.01, 500), "marker_mm": (1, 1e4), "focal_px": (50, 1e6)}


class NoScale(InputError):
    """A source of scale does not apply to this photo; the message says why."""


class ScaleOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Sources of scale, for all photos or for one."""

    mm_per_px: float | None = None
    distance_m: float | None = None  # From the lens to the surface.
    marker_mm: float | None = None  # The side of the printed marker's black square.
    focal_px: float | None = None  # In place of the photo's own tags.

    def __post_init__(self) -> None:
        for name, (least, most) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                raise UsageError(f"{name} must be a positive number from {least:g} to {most:g}, got {value:g}.")
        if self.mm_per_px and self.distance_m:
            raise UsageError("Give mm_per_px or distance_m, not both.")
