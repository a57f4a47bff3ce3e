"""snbi.json: element quantities as the Specifications for the National Bridge Inventory name them."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.report.basis import draft_note
from bridgeseg.report.contents import Report
from bridgeseg.report.elements import ElementQuantity, rounded_up
from bridgeseg.report.summary import Summary
from bridgeseg.report.units import MM_PER_UNIT
from bridgeseg.structure import ElementUnit

_CUSTOMARY: dict[ElementUnit, ElementUnit] = {"ft2": "ft2", "m2": "ft2", "ft": "ft", "m": "ft", "each": "each"}
# The units in which AASHTO counts these elements. An agency's own elements, from 800 up, are taken as they come.
_UNIT_OF_NUMBERS: dict[ElementUnit, tuple[int, ...]] = {
    "ft2": (12, 13, 15, 16, 28, 29, 30, 31, 38, 54, 60, 65, 320, 321, 510, 515, 520, 521),
    "ft": (102, 104, 105, 107, 109, 110, 147, 210, 215, 234, *range(300, 307), *range(330, 335)),
    "each": (148, *range(202, 207), *range(310, 317)),
}
_NEED_A_PARENT = (510, 515, 521)  # Wearing surfaces and protective coatings.
_LARGEST_NUMBER, _LARGEST_QUANTITY = 9999, 99_999_999


def write(report: Report, path: Path) -> None:
    """Write the bridge's record, or refuse with the first thing that is missing."""
    rows, strays = report.element_quantities
    if not rows:
        raise InputError("SNBI needs the elements with their totals. List them in a structure file: --structure FILE.")
    if strays and all(row.covered == 0 for row in rows):
        raise InputError(
            "No photo belongs to an element of the structure file. Name each photo's element by its folder, by "
            "inspect --element or in the photo table."
        )
    elements = snbi_elements(rows)
    for line in filter(None, (draft_note(Summary(report, report.listings())), *report.element_notes())):
        report.notify(line)
    identity = {"BID01": report.structure.id, "BID02": report.structure.name}
    record = {**{key: text for key, text in identity.items() if text}, "Elements": elements}
    write_atomic(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def snbi_elements(rows: Sequence[ElementQuantity]) -> list[dict[str, str | int]]:
    """Return one entry for each element number and parent, in whole feet, square feet or members."""
    numbers = {row.element.number for row in rows}
    sums: dict[tuple[int, int], list[float]] = {}
    units: dict[int, ElementUnit] = {number: unit for unit, some in _UNIT_OF_NUMBERS.items() for number in some}
    for row in rows:
        element = row.element
        refusal = f"SNBI cannot be written for element {element.name!r}."
        if row.states is None or element.unit is None:
            raise InputError(f"{refusal} {row.problem}")
        if not element.number or element.number > _LARGEST_NUMBER:
            raise InputError(f"{refusal} Give it its AASHTO number, of up to four digits, in the structure file.")
        if (element.parent or element.number in _NEED_A_PARENT) and element.parent not in numbers - {element.number}:
            raise InputError(f"{refusal} Give it a parent: the number of the listed element that it lies on.")
        unit = _CUSTOMARY[element.unit]
        if units.setdefault(element.number, unit) != unit:
            raise InputError(f"{refusal} Element {element.number} is counted in {units[element.number]}, not {unit}.")
        factor = MM_PER_UNIT[element.unit] / MM_PER_UNIT[unit]
        before = sums.get(key := (element.number, element.parent or 0), [0.0] * 4)
        sums[key] = [so_far + factor * amount for so_far, amount in zip(before, row.states, strict=True)]
    return [
        {"BE01": str(number), "BE02": str(parent), **_whole(number, states)}
        for (number, parent), states in sums.items()
    ]


def _whole(number: int, states: list[float]) -> dict[str, int]:
    whole = [int(amount) for amount in rounded_up(states, 0)]
    if sum(whole) > _LARGEST_QUANTITY:
        raise InputError(f"SNBI cannot be written for element {number}: its total has more than eight digits.")
    return {"BE03": sum(whole), **{f"BCS0{state}": amount for state, amount in enumerate(whole, 1)}}
