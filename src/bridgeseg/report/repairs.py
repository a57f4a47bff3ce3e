"""Repair quantities: crack length by width band, squared-off patches, length of bar, and areas to treat."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bridgeseg.classes import class_of
from bridgeseg.structure import Repairs
from bridgeseg.surfaces import PhysicalDefect, Surface

NOT_CONCRETE = ("steel", "sheath")  # Materials that are neither injected nor patched with mortar.
Rectangle = tuple[float, float, float, float]  # Left, top, right, bottom.
Placed = tuple[Rectangle, list[PhysicalDefect]]


@dataclass(frozen=True)
class CrackRepair:
    """A crack to seal or inject."""

    id: str
    element: str | None
    width_mm: float
    length_mm: float


@dataclass(frozen=True)
class RepairPatch:
    """A rectangle round one or more defects, before the margin is added."""

    ids: tuple[str, ...]
    element: str | None
    across_mm: float
    down_mm: float

    def area_mm2(self, margin_mm: float) -> float:
        return (self.across_mm + 2 * margin_mm) * (self.down_mm + 2 * margin_mm)


@dataclass
class Takeoff:
    """What there is to repair, gathered one surface at a time."""

    repairs: Repairs
    cracks: list[CrackRepair] = field(default_factory=list)
    patches: list[RepairPatch] = field(default_factory=list)
    bars: int = 0
    bar_mm: float = 0.0
    treated: Counter[str] = field(default_factory=Counter)  # By class: the number of defects, and their area.
    treated_mm2: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    unsized: int = 0

    def add(self, surface: Surface | None, defects: Iterable[PhysicalDefect]) -> None:
        """Take off one surface's defects; a surface of None holds those that no photo shows."""
        placed: list[Placed] = []
        for one in defects:
            defect, measured, kind = one.defect, one.assessment.measured, class_of(one.defect.label)
            concrete = one.material not in NOT_CONCRETE
            if kind.shape == "bar" and defect.length_mm:
                self.bars, self.bar_mm = self.bars + 1, self.bar_mm + defect.length_mm
            if concrete and kind.repair == "seal" and not measured.sealed:
                self._add_crack(one)
            if concrete and (kind.repair == "patch" or measured.hollow_area_mm2):
                self._add_patch(one, surface, placed)
            elif kind.shape != "line" and defect.area_mm2:
                self.treated[defect.label] += 1
                self.treated_mm2[defect.label] += defect.area_mm2
            elif kind.shape != "line":
                self.unsized += 1
        for (left, top, right, bottom), group in _joined(placed, 2 * self.repairs.patch_margin_mm):
            self.patches.append(
                RepairPatch(tuple(one.id for one in group), group[0].element, right - left, bottom - top)
            )

    def by_band(self) -> list[tuple[int, float]]:
        """Return the number of cracks in each band, and their length in mm. A crack goes whole by its largest width."""
        starts = [band.from_mm for band in self.repairs.bands]
        lengths: list[list[float]] = [[] for _ in starts]
        for crack in self.cracks:
            lengths[bisect(starts, crack.width_mm) - 1].append(crack.length_mm)
        return [(len(band), sum(band)) for band in lengths]

    @property
    def patch_mm2(self) -> float:
        return sum(patch.area_mm2(self.repairs.patch_margin_mm) for patch in self.patches)

    def _add_crack(self, one: PhysicalDefect) -> None:
        if one.defect.max_width_mm is None or one.defect.length_mm is None:
            self.unsized += 1
        else:
            self.cracks.append(CrackRepair(one.id, one.element, one.defect.max_width_mm, one.defect.length_mm))

    def _add_patch(self, one: PhysicalDefect, surface: Surface | None, placed: list[Placed]) -> None:
        defect, measured = one.defect, one.assessment.measured
        own_mm2 = 0 if class_of(defect.label).shape == "line" else defect.area_mm2 or 0
        area_mm2 = max(own_mm2, measured.hollow_area_mm2 or 0)
        if surface and surface.scale and defect.area_px and own_mm2:
            # An area from site keeps the proportions and the middle that the photo shows.
            on_site = measured.area_mm2 or measured.hollow_area_mm2
            mm_per_px = surface.scale.mm_per_px
            step = (area_mm2 / defect.area_px) ** 0.5 if on_site else mm_per_px
            left, top, right, bottom = defect.box
            x, y = (left + right) / 2 * mm_per_px, (top + bottom) / 2 * mm_per_px
            across, down = (right - left) / 2 * step, (bottom - top) / 2 * step
            placed.append(((x - across, y - down, x + across, y + down), [one]))
        elif area_mm2:
            self.patches.append(RepairPatch((one.id,), one.element, area_mm2**0.5, area_mm2**0.5))
        else:
            self.unsized += 1


def _joined(placed: list[Placed], gap_mm: float) -> list[Placed]:
    """Replace rectangles that come within `gap_mm` of each other by the one round them, until none do."""
    if len(placed) < 2:
        return placed
    import shapely

    while True:
        cuts = [shapely.box(left, top, right + gap_mm, bottom + gap_mm) for (left, top, right, bottom), _ in placed]
        pieces = shapely.get_parts(shapely.union_all(cuts))
        if len(pieces) == len(placed):
            return placed
        groups: dict[int, list[Placed]] = defaultdict(list)
        for place, piece in shapely.STRtree(pieces).query(shapely.centroid(cuts), "within").T:
            groups[piece].append(placed[place])
        placed = [
            (_round([box for box, _ in group]), [one for _, some in group for one in some]) for group in groups.values()
        ]


def _round(rectangles: list[Rectangle]) -> Rectangle:
    lefts, tops, rights, bottoms = zip(*rectangles, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
