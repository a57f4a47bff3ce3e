"""Repair quantities as the lines of a bill, priced where the structure file gives rates."""

from itertools import pairwise
from typing import NamedTuple

from bridgeseg.classes import top_first
from bridgeseg.report.repairs import Takeoff
from bridgeseg.report.summary import Summary
from bridgeseg.report.tables import Table, table_of
from bridgeseg.report.units import MM_PER_UNIT, Unit, Units
from bridgeseg.report.words import class_text, counted


class Item(NamedTuple):
    """One line of the bill. The quantity is in `unit`, and the rate is for one of those."""

    work: str
    number: int
    quantity: float
    unit: Unit
    rate: float | None


def width_ranges(starts_mm: list[float], unit: Unit) -> list[str]:
    """Name the bands that begin at these widths, the first of which is 0."""
    limits = [f"{round(start * unit.factor, unit.decimals):g}" for start in starts_mm[1:]]
    if not limits:
        return ["of any width"]
    between = (f"{low} to {high} {unit.symbol}" for low, high in pairwise(limits))
    return [f"under {limits[0]} {unit.symbol}", *between, f"{limits[-1]} {unit.symbol} or more"]


def items_of(takeoff: Takeoff, units: Units) -> list[Item]:
    """List each band of cracks, the patches, the bars, and then each class that is treated by its area."""
    repairs, length, area = takeoff.repairs, units["total length"], units["total area"]

    def item(work: str, count: int, stored: float, unit: Unit, rate: float | None = None) -> Item:
        priced_mm = MM_PER_UNIT[repairs.per] ** (2 if unit is area else 1)
        return Item(work, count, stored * unit.factor, unit, rate and rate / priced_mm / unit.factor)

    ranges = width_ranges([band.from_mm for band in repairs.bands], units["width"])
    cracks = zip(repairs.bands, ranges, takeoff.by_band(), strict=True)
    return [
        *(item(f"{band.work} cracks {name}", *found, length, band.rate) for band, name, found in cracks),
        item("Patch concrete", len(takeoff.patches), takeoff.patch_mm2, area, repairs.patch_rate),
        item("Clean and coat exposed bar", takeoff.bars, takeoff.bar_mm, length, repairs.bar_rate),
        *(
            item(f"Treat {class_text(label)}", takeoff.treated[label], takeoff.treated_mm2[label], area)
            for label in top_first(sorted(takeoff.treated))
        ),
    ]


def repair_note(takeoff: Takeoff, units: Units) -> str:
    margin = units["length"].text(takeoff.repairs.patch_margin_mm)
    unsized = f" Leaves out {counted(takeoff.unsized, 'defect')} without a size." if takeoff.unsized else ""
    return (
        "A crack goes whole into the band of its largest width; sealed cracks are left out. Patches are squared off "
        f"{margin} beyond the damage, and joined where they meet.{unsized}"
    )


def repair_quantities(summary: Summary) -> Table:
    takeoff, units = summary.takeoff, summary.report.units
    items = [item for item in items_of(takeoff, units) if item.number]
    heads = [("Work", "text"), ("Number", "count"), ("Quantity", "quantity"), ("Unit", "text")]
    rows: list[list] = [[item.work, item.number, item.quantity, item.unit.symbol] for item in items]
    if any(item.rate for item in items):
        money = f" ({takeoff.repairs.currency})" if takeoff.repairs.currency else ""
        heads += [(f"Rate{money}", "quantity"), (f"Cost{money}", "money")]
        costs = [item.rate and item.rate * item.quantity for item in items]
        rows = [[*row, item.rate, cost] for row, item, cost in zip(rows, items, costs, strict=True)]
        rows.append(["Total of the priced work", None, None, None, None, sum(filter(None, costs))])
    return table_of("Repair quantities", repair_note(takeoff, units), heads, rows)
