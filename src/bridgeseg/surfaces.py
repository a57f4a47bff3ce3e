"""Surfaces, and the physical defects on them: what is counted, graded, tracked and repaired.

A photo shows sightings (`Photo.defects`). Photos of one face of an element are placed on one surface, and the
sightings of one thing there are one physical defect. A surface has pixels of its own, with (0, 0) at its top left.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bridgeseg.geometry import distorted, transformed, undistorted
from bridgeseg.records import Box, Defect, Grade, Lens, Line, Point, Scale

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
HOURS = 12

State = tuple[int | None, int | None]  # The lowest and the highest condition state that the uncertainty allows.


@dataclass(frozen=True)
class Placement:
    """Where one photo lies on its surface."""

    photo: str
    width: int
    height: int
    homography: tuple[float, ...] = IDENTITY  # Row-major 3x3, from the photo's undistorted pixels to the surface's.
    footprint: Line = ()  # The ground that it shows, in surface pixels; cut off where that recedes too far.
    error_px: float = 0.0  # How far, in surface pixels, a point may lie from where another photo puts it.
    lens: Lens | None = None

    @property
    def ground(self) -> NDArray[np.float64]:
        """The (N, 2) ring round what it shows of the surface: its footprint, or else its whole frame."""
        frame = (0, 0), (self.width, 0), (self.width, self.height), (0, self.height)
        return np.array(self.footprint) if self.footprint else self.to_surface(frame)

    def to_surface(self, points: ArrayLike) -> NDArray[np.float64]:
        """Return (..., 2) points of the photo on the surface."""
        return transformed(self.homography, undistorted(self.lens, points))

    def to_photo(self, points: ArrayLike) -> NDArray[np.float64]:
        """Return (..., 2) points of the surface in the photo."""
        return distorted(self.lens, transformed(np.linalg.inv(np.reshape(self.homography, (3, 3))), points))


@dataclass(frozen=True)
class Axes:
    """The readings on an unrolled member: its distance grows to the right, and the clock downwards from 12.

    A defect that crosses 12 o'clock is whole, and carries on below the surface's last row.
    """

    start_m: float | None  # At the left edge. None where the views lie side by side, in places that nobody knows.
    px_per_m: float
    round_px: int  # Once round: the surface's height.

    def along_m(self, x: float) -> float | None:
        return None if self.start_m is None else self.start_m + x / self.px_per_m

    def x(self, along_m: float) -> float:
        return (along_m - (self.start_m or 0)) * self.px_per_m

    def clock(self, y: float) -> float:
        """Return the hour, from above 0 to 12."""
        return round(round(y / self.round_px * HOURS, 2) % HOURS, 2) or float(HOURS)


@dataclass(frozen=True)
class Gap:
    """Ground of which less is known than of the rest. Unseen ground lies in one gap only."""

    kind: Literal["not seen", "partly seen", "position uncertain"]
    box: Box
    unseen_share: float = 0.0  # Of the box. Where it is partly seen, which part was not recorded.


@dataclass(frozen=True)
class Surface:
    """One face of an element. A lone photo, an orthomosaic and an unrolled sheath are surfaces too."""

    id: str  # Such as P1.
    width: int
    height: int
    placements: tuple[Placement, ...]
    element: str | None = None
    scale: Scale | None = None  # Of the surface's own pixels: the same everywhere, so without homography or lens.
    square_on: bool = False  # Tilt is corrected. Otherwise the surface is seen as one of its photos sees it.
    notes: tuple[str, ...] = ()  # Such as scales that disagree.
    title: str = ""  # What it is, where that is more than some photos of a face: "Unrolled sheath".
    axes: Axes | None = None
    gaps: tuple[Gap, ...] = ()
    may_repeat: bool = False  # Its photos could not be placed against each other, so a defect may be listed twice.

    def readings_at(self, photo: str, point: Point) -> tuple[float | None, float | None]:
        """Return the metres along and the clock position of a point of a photo, each where it is known."""
        if self.axes is None:
            return None, None
        x, y = next(one for one in self.placements if one.photo == photo).to_surface(point).tolist()
        along_m = self.axes.along_m(x)
        return along_m and round(along_m, 3), self.axes.clock(y)


@dataclass(frozen=True)
class Sighting:
    """Names one of a photo's defects."""

    photo: str
    id: int


@dataclass(frozen=True)
class Anchor:
    """Names a sighting by where it is, which outlasts a renamed photo and another model's numbering."""

    identity: str  # The photo's.
    label: str
    box: Box


@dataclass(frozen=True)
class Stretch:
    """A piece of a line-like defect on its surface, with the width from the view that resolves it best."""

    line: Line
    photo: str
    width_px: float | None = None  # In surface pixels.
    width_mm: float | None = None


@dataclass(frozen=True)
class SiteMeasurements:
    """What was measured on site. Each value replaces the photo's, and the defect is graded again."""

    width_mm: float | None = None  # Gauged, at the widest.
    length_mm: float | None = None
    area_mm2: float | None = None
    depth_mm: float | None = None
    section_loss_percent: float | None = None
    hollow_area_mm2: float | None = None
    sealed: bool = False


@dataclass(frozen=True)
class Assessment:
    """The engineer's decisions on one physical defect."""

    state: Literal[1, 2, 3, 4] | None = None  # Overrules the suggestion.
    reason: str = ""
    by: str = ""
    measured: SiteMeasurements = SiteMeasurements()
    action: str = ""
    priority: Literal["", "low", "medium", "high", "urgent"] = ""
    critical: bool = False

    @property
    def gravity(self) -> tuple[bool, int]:
        """Larger for the assessment that stands where two assessed defects have become one."""
        return self.critical, self.state or 0


@dataclass(frozen=True)
class PhysicalDefect:
    """One thing on a surface, however many photos show it."""

    id: str  # Lasting, such as P1-C03.
    surface: str  # Empty for one that the engineer added and no photo shows.
    # Its class, status, note and sizes, with site measurements in place of the photos'. Shapes and sizes in pixels
    # are on the surface. The grade is the one that those sizes give.
    defect: Defect
    sightings: tuple[Sighting, ...] = ()  # The best view first.
    element: str | None = None
    material: str | None = None
    stretches: tuple[Stretch, ...] = ()
    suggested: Grade | None = None  # From the photos alone.
    assessment: Assessment = Assessment()
    anchors: tuple[Anchor, ...] = ()  # One for each sighting.

    @property
    def state(self) -> State:
        """The engineer's state if there is one, else the grade's range."""
        if self.assessment.state is not None:
            return self.assessment.state, self.assessment.state
        return (self.defect.grade.low, self.defect.grade.high) if self.defect.grade else (None, None)

    @property
    def photos(self) -> list[str]:
        """The photos that show it, the best first."""
        return list(dict.fromkeys(sighting.photo for sighting in self.sightings))
