"""Two runs on one cable: their metres and clocks say roughly what belongs together, and the grain says exactly.

Each run's position drifts, and the robot is never put on in quite the same way, so the offset between the two is
followed all along the cable.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bridgeseg.changes.pairs import Pair
from bridgeseg.changes.sheath_rings import CELLS_PER_M, FIRST_REACH_M, MOST_REACH_M, RingMatch, follow, grain_of
from bridgeseg.changes.sheath_visits import SheathVisit
from bridgeseg.changes.visits import Visit
from bridgeseg.errors import InputError, UsageError
from bridgeseg.records import Floats
from bridgeseg.store import Inspection
from bridgeseg.store.sheath import read_sheath

DIAMETER_TOLERANCE = 0.03
MATCH_ERROR_M, ERROR_SHARE = 0.01, 0.02  # Of a place: at a matched ring, and more for the way to the nearest.
MIN_MATCHED_SHARE = 0.1  # Of the grainy rings.

BARE = (
    "The sheath shows no marks by which the two runs could be laid on each other, so their own metres and clocks were "
    "used. Few defects can be judged."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class RingPair(Pair):
    """Two pictures whose offset changes along the cable. Points are in the pixels of their surroundings."""

    columns: Floats  # Of the own picture: each matched ring's, between two that lie far beyond the ends...
    places: Floats  # ...and (N, 2): where the first row of each lies in the other.
    zoom: float
    px_per_m: float  # Of the own picture.

    def to_other(self, points: ArrayLike) -> Floats:
        x, y = np.moveaxis(np.asarray(points, float), -1, 0)
        left, top = (np.interp(x, self.columns, side) for side in self.places.T)
        return np.stack([left, top + self.zoom * y], axis=-1)

    def reversed(self) -> "RingPair":
        places = np.column_stack([self.columns, -self.places[:, 1] / self.zoom])
        turned = replace(self, own=self.other, other=self.own, columns=self.places[:, 0], places=places)
        return replace(turned, zoom=1 / self.zoom, px_per_m=self.px_per_m * self.zoom)

    def error_px(self, columns: Floats) -> float:
        """Return how far from where `to_other` puts them the points in some columns may lie."""
        way_px = np.abs(columns[:, None] - self.columns[1:-1]).min(axis=1, initial=np.inf).max()
        return MATCH_ERROR_M * self.px_per_m + ERROR_SHARE * float(way_px)


def open_visit(inspection: Inspection) -> Visit:
    """Return an inspection as one side of a comparison."""
    sheath = read_sheath(inspection.folder)
    if sheath is None:
        return Visit(inspection)
    if not sheath.placed:
        raise InputError(
            f"{inspection.folder}: no motion was measured on this cable, so it has no metres to compare by. "
            "Run `bridgeseg cable` again with an odometer."
        )
    return SheathVisit(inspection) if inspection.names() else Visit(inspection)


def check_cables(before: Inspection, after: Inspection) -> None:
    """Refuse a cable against photos, and two cables of different diameters."""
    old, new = read_sheath(before.folder), read_sheath(after.folder)
    if (old is None) != (new is None):
        cable, photos = (before, after) if old else (after, before)
        raise UsageError(
            f"{cable.folder} is a cable and {photos.folder} holds photos. Compare a cable with another run on it."
        )
    if old and new and not math.isclose(old.diameter_mm, new.diameter_mm, rel_tol=DIAMETER_TOLERANCE):
        raise UsageError(
            f"{before.folder} is a cable of {old.diameter_mm:g} mm and {after.folder} one of {new.diameter_mm:g} mm. "
            "Compare two runs on one cable, or correct `diameter_mm`."
        )


def sheath_pairs(
    after: SheathVisit, before: SheathVisit, step: Callable[[float], None], note: Callable[[str], None]
) -> list[Pair]:
    """Return the pairs of a later picture and an earlier one. Raises InputError for two different cables."""
    rows = round(after.axes.round_px / after.axes.px_per_m * CELLS_PER_M)
    later = grain_of(after, rows, lambda share: step(share / 2))
    earlier = grain_of(before, rows, lambda share: step((1 + share) / 2))
    starts_m = after.axes.start_m or 0.0, before.axes.start_m or 0.0
    matches, grainy = follow(later, earlier, round((starts_m[0] - starts_m[1]) * CELLS_PER_M))
    if len(matches) < MIN_MATCHED_SHARE * grainy:
        raise InputError(
            f"The sheath in {after.inspection.folder} is not the one in {before.inspection.folder}, within "
            f"{FIRST_REACH_M} m of the same metres. Are they one cable, with the same `start_m` and `descending`?"
        )
    # In metres along the later run and the earlier, and in turns from the later's 12 o'clock to the earlier's.
    table = np.array(matches or [RingMatch(0, (starts_m[0] - starts_m[1]) * CELLS_PER_M, 0)], float)
    table = np.column_stack([table[:, :2] / CELLS_PER_M + starts_m, np.unwrap(table[:, 2] / rows, period=1)])
    far_m = (after.surface.width / after.axes.px_per_m + 2 * MOST_REACH_M) * np.array([1, 1, 0])
    pairs = _pairs(after, before, np.vstack([table[0] - far_m, table[: len(matches)], table[-1] + far_m]))
    if not pairs:
        raise InputError(f"{after.inspection.folder} and {before.inspection.folder} cover different metres of cable.")
    if not matches:
        note(BARE)
    return pairs


def _pairs(after: SheathVisit, before: SheathVisit, table: Floats) -> list[Pair]:
    """Pair each picture of either run with the other's that shares the most ground with it."""
    later_x, earlier_x = (
        np.array([visit.axes.x(along_m) for along_m in table[:, side]]) for side, visit in enumerate((after, before))
    )
    names = _partners(after, before, later_x, earlier_x)
    names += [(own, other) for other, own in _partners(before, after, earlier_x, later_x)]
    pairs, zoom = list[Pair](), before.axes.round_px / after.axes.round_px
    for own, other in dict.fromkeys(names):
        corner, other_corner = after.placement(own).to_surface((0, 0)), before.placement(other).to_surface((0, 0))
        turns = table[:, 2] - round(np.interp(np.mean(after.span(own)), later_x, table[:, 2]))
        places = np.column_stack([earlier_x, turns * before.axes.round_px + corner[1] * zoom]) - other_corner
        pairs.append(
            RingPair(
                own,
                other,
                np.eye(3),
                (None, None),
                columns=later_x - corner[0],
                places=places,
                zoom=zoom,
                px_per_m=after.axes.px_per_m,
            )
        )
    return pairs


def _partners(visit: SheathVisit, other: SheathVisit, here: Floats, there: Floats) -> list[tuple[str, str]]:
    partners = []
    for name in visit.near(0, visit.surface.width):
        left, right = np.interp(visit.span(name), here, there).tolist()
        shared = {
            one: min(other.span(one)[1], right) - max(other.span(one)[0], left) for one in other.near(left, right)
        }
        if shared and name in visit.available:
            partners.append((name, max(shared, key=shared.__getitem__)))
    return partners
