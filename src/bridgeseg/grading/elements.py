"""The state of each element of the bridge, from the photos that show it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bridgeseg.grading.grades import severity
from bridgeseg.records import Defect, Grade, Photo


@dataclass(frozen=True)
class Quantity:
    """How much of one class there is. Sizes cover only defects that have a scale, and are None if none has."""

    count: int = 0
    length_mm: float | None = None
    area_mm2: float | None = None


@dataclass
class ElementState:
    element: str  # Empty for photos that belong to none.
    summed: bool  # Whether `quantities` add up all photos. If not, each is that of the photo that shows the most.
    photos: int = 0
    grade: Grade | None = None  # The worst. None where no defect has a grade, which does not mean CS1.
    worst_photo: str | None = None
    ungraded: int = 0  # Defects without a state, any of which could be worse.
    quantities: dict[str, Quantity] = field(default_factory=dict)


def element_of(name: str) -> str | None:
    """Return the element that a photo belongs to by default: its folder below the input."""
    return name.rpartition("/")[0] or None


def element_states(photos: Iterable[Photo], overlapping: bool = True) -> list[ElementState]:
    """Return each element's worst state and its quantities, the worst element first.

    Photos that overlap show one defect twice, so quantities are summed only if `overlapping` is false.
    """
    states: dict[str, ElementState] = {}
    worst: dict[str, tuple[float, ...]] = {}
    for photo in photos:
        name = photo.element or ""
        state = states.setdefault(name, ElementState(name, summed=not overlapping))
        state.photos += 1
        defects = [defect for defect in photo.defects if defect.status != "rejected"]
        for defect in defects:
            graded = bool(defect.grade and defect.grade.low)
            state.ungraded += not graded
            lows = [grade.low for grade in (state.grade, defect.grade) if grade and grade.low]
            if (key := (graded, *severity(defect))) > worst.get(name, ()):
                worst[name], state.grade, state.worst_photo = key, defect.grade, photo.name
            if state.grade and lows and state.grade.low != max(lows):  # CS1 to CS3 beside a sure CS2 is CS2 to CS3.
                state.grade = replace(state.grade, low=max(lows))
        for label in dict.fromkeys(defect.label for defect in defects):
            here, before = _quantity([d for d in defects if d.label == label]), state.quantities.get(label, Quantity())
            state.quantities[label] = max(before, here, key=_extent) if overlapping else _sum([before, here])
    return sorted(states.values(), key=lambda state: worst.get(state.element, (0, 0))[1:], reverse=True)


def _quantity(defects: list[Defect]) -> Quantity:
    return _sum([Quantity(1, defect.length_mm, defect.area_mm2) for defect in defects])


def _sum(parts: list[Quantity]) -> Quantity:
    lengths = [part.length_mm for part in parts if part.length_mm is not None]
    areas = [part.area_mm2 for part in parts if part.area_mm2 is not None]
    return Quantity(sum(part.count for part in parts), sum(lengths) if lengths else None, sum(areas) if areas else None)


def _extent(quantity: Quantity) -> tuple[float, float, int]:
    return quantity.length_mm or 0, quantity.area_mm2 or 0, quantity.count
