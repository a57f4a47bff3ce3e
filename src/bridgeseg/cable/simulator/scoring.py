"""Comparing an inspection with a simulated climb's truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bridgeseg.cable.simulator.surface import TrueDefect
from bridgeseg.records import Defect

NEAR_MM = 20  # Beyond half a defect's size and 2% of the way there, a finding this far off is still of that defect.


@dataclass(frozen=True)
class DefectOutcome:
    """One true defect, and the findings that are nearest to it."""

    true: TrueDefect
    found: tuple[Defect, ...]

    @property
    def along_error_mm(self) -> float:
        return ((self.found[0].along_m or 0) - self.true.along_m) * 1000

    @property
    def clock_error(self) -> float:
        return _hours(self.found[0], self.true)

    @property
    def size_error(self) -> float:
        """As a share: of the length for a line, of the area for a patch."""
        if self.true.length_mm:
            return (self.found[0].length_mm or self.found[0].diameter_mm or 0) / self.true.length_mm - 1
        return (self.found[0].area_mm2 or 0) / self.true.area_mm2 - 1


def score(
    truth: Sequence[TrueDefect], found: Sequence[Defect], diameter_mm: float
) -> tuple[list[DefectOutcome], list[Defect]]:
    """Return each true defect's outcome, and the false alarms. Findings are matched by place, whatever their class."""

    def beyond_mm(defect: Defect, true: TrueDefect) -> float:
        along_m = math.inf if defect.along_m is None else defect.along_m - true.along_m
        apart = math.hypot(along_m * 1000, _hours(defect, true) / 12 * math.pi * diameter_mm)
        return apart - (true.length_mm or 1.5 * math.sqrt(true.area_mm2)) / 2 - 20 * abs(true.along_m)

    claims: dict[TrueDefect, list[Defect]] = {true: [] for true in truth}
    false_alarms: list[Defect] = []
    for defect in found:
        gaps = {true: beyond_mm(defect, true) for true in truth}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        (claims[nearest] if nearest and gaps[nearest] < NEAR_MM else false_alarms).append(defect)
    return [DefectOutcome(true, tuple(defects)) for true, defects in claims.items()], false_alarms


def _hours(defect: Defect, true: TrueDefect) -> float:
    return ((defect.clock or 0) - true.clock + 6) % 12 - 6
