"""The values that pass between the layers, and that an inspection folder stores.

Images are upright RGB `uint8` (H, W, 3). Points are (x, y) in pixels from the photo's top left corner, so the
centre of the first pixel is (0.5, 0.5). An unknown size is `None`, never a guess.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bridgeseg.errors import UsageError

Rgb = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Point = tuple[float, float]
Line = tuple[Point, ...]
Polygon = tuple[Line, ...]  # The outer ring, then its holes.
Box = tuple[int, int, int, int]  # Left, top, right, bottom; right and bottom are exclusive.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # `map`, or a thread pool's.

UNLISTED = ("rejected", "doubtful")  # The statuses of defects that count nowhere.
IGNORE = 255  # In a label plane of 0 and 1: a pixel that nobody judged.


@dataclass(frozen=True, eq=False)
class Region:
    """One connected patch of one class, kept inside its own box so that memory follows the defect's size."""

    label: str
    x: int
    y: int
    mask: Mask
    confidence: float | None = None
    doubtful: bool = False  # A candidate that is kept for the reviewer, and counts nowhere until they accept it.

    @property
    def box(self) -> Box:
        return self.x, self.y, self.x + self.mask.shape[1], self.y + self.mask.shape[0]


@dataclass(frozen=True)
class Lens:
    """How a lens bends the picture, in OpenCV's camera model and this photo's pixels."""

    focal_px: Point
    centre: Point
    distortion: tuple[float, ...]  # k1, k2, p1, p2, k3


@dataclass(frozen=True)
class Scale:
    """The size of one pixel on the surface, and how we know it."""

    mm_per_px: float
    source: Literal["given", "table", "distance", "laser", "marker", "geotiff", "two points", "rig", "linked"]
    relative_error: float = 0.0
    homography: tuple[float, ...] | None = None  # Row-major 3x3 from pixels to mm, where the view is not square on.
    distance_m: float | None = None  # From the lens to the surface, where the scale came from it.
    marker: Line | None = None  # The corners of the printed marker that the scale came from.
    lens: Lens | None = None  # Points are undistorted by it first; the scale and the homography hold after that.

    def __post_init__(self) -> None:
        if not 0 < self.mm_per_px < math.inf:
            raise UsageError(f"Scale must be a positive number of mm per pixel, got {self.mm_per_px}.")


@dataclass(frozen=True)
class Grade:
    """A suggested condition state. `low` and `high` differ where the uncertainty spans a threshold."""

    low: int | None  # None when the photo cannot tell; `note` says why.
    high: int | None
    rule: str  # The rule that fired: "clause (edition): finding".
    note: str = ""  # Why the state is a range, or missing.
    references: tuple[str, ...] = ()  # Reference widths that the crack is above.
    hint: str = ""  # What to check on site, since it would make the state worse. It is no finding.
    limit_ratio: float | None = None  # The governing size over the rule's last limit for it.


@dataclass(frozen=True)
class Defect:
    """One measured defect. Widths are of line-like defects; the diameter is the largest distance across."""

    id: int  # From 1, within its photo.
    label: str
    box: Box
    outline: tuple[Polygon, ...]  # Along pixel edges: filling it by pixel centre gives the region back.
    area_px: float
    confidence: float | None = None
    centreline: tuple[Line, ...] = ()
    length_px: float | None = None
    width_px: float | None = None  # The median.
    max_width_px: float | None = None
    max_width_at: Point | None = None
    width_interval_px: tuple[float, float] | None = None  # 90% interval of the median width.
    width_profile_px: tuple[tuple[float, float], ...] = ()  # (distance along the longest branch, width)
    diameter_px: float | None = None
    spacing_px: float | None = None
    direction_deg: float | None = None  # 0 to 180, anticlockwise from the photo's horizontal.
    area_mm2: float | None = None
    length_mm: float | None = None
    width_mm: float | None = None
    max_width_mm: float | None = None
    width_interval_mm: tuple[float, float] | None = None
    diameter_mm: float | None = None
    spacing_mm: float | None = None
    grade: Grade | None = None
    status: Literal["unreviewed", "accepted", "rejected", "drawn", "doubtful"] = "unreviewed"
    note: str = ""
    along_m: float | None = None  # On a cable: the centre's place, and the frame that shows it best.
    clock: float | None = None
    best_frame: str | None = None
    max_width_interval_px: tuple[float, float] | None = None  # 90% interval of the largest width, which is graded.
    max_width_interval_mm: tuple[float, float] | None = None
    in_pattern: bool = False  # Part of pattern (map) cracking. Its spacing is then the size of the pattern's cells.


@dataclass(frozen=True)
class Georeference:
    """Where an orthomosaic lies: map x = a * x + b * y + c and map y = d * x + e * y + f."""

    crs: str
    transform: tuple[float, float, float, float, float, float]


@dataclass(frozen=True)
class Photo:
    """Everything known about one photo, one video frame or one stretch of unrolled sheath."""

    name: str  # Its path below the input folder, with forward slashes.
    source: str  # Where its pixels are: an absolute path, or one relative to the inspection folder.
    width: int
    height: int
    defects: tuple[Defect, ...] = ()
    scale: Scale | None = None
    element: str | None = None
    material: str | None = None  # Chooses among the grading rules.
    taken: str | None = None  # ISO 8601.
    camera_lon_lat: tuple[float, float] | None = None
    georeference: Georeference | None = None
    time_s: float | None = None  # A frame's place in its video.
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # Why it cannot be relied on, such as "blurred". Its widths are then not graded.
    identity: str = ""  # A digest of its contents, which outlasts any renaming.
    run: str = ""  # Names the run whose models and rules gave its defects.
    hidden_stretches: tuple[Line, ...] = ()  # Where a crack passes under a gauge or a ruler: its two ends.
    lens: Lens | None = None  # From its tags, with or without a scale.
