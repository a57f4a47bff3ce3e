"""Reading a robot's odometer log."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bridgeseg.errors import InputError
from bridgeseg.media.cells import has_decimal_commas, number_of, text_of
from bridgeseg.media.table import Columns, TableEntry, plain_heading, read_columns

# A column is known by its unit, which each heading gives.
SECONDS = {"s": 1.0, "ms": 0.001}
MILLIMETRES = {"m": 1000.0, "cm": 10.0, "mm": 1.0}
TIME_HEADINGS = {"times": "s", "ts": "s", "seconds": "s", "timems": "ms"}
DISTANCE_HEADINGS = {
    name + unit: unit for name in ("along", "distance", "position", "odometer") for unit in MILLIMETRES
}
_LARGEST = 1e13


def read_odometer(path: Path) -> NDArray[np.float64]:
    """Return a table's readings in order of time, (N, 2): seconds on the videos' clock, and mm.

    A row that lacks its time or its distance is no reading, and neither is a last line that was cut off.
    """
    rows, _ = read_columns(path, _columns_of, "the columns time_s and along_m (or along_mm), as the `odometer` needs")
    entries = [entry for entry in rows if len(entry.cells) == 2]
    commas = has_decimal_commas(cell for entry in entries if entry.ended for cell in entry.cells.values())
    readings = dict[float, float]()
    for index, entry in enumerate(entries):
        try:
            if entry.ended or index < 2 or not _is_cut_short(entry, entries[index - 1], commas):
                time_s, along_mm = _reading(entry, commas)
                readings[time_s] = along_mm
        except InputError as error:
            raise InputError(f"{path}, row {entry.number}: {error}") from None
    if len(readings) < 2:
        raise InputError(f"{path}: an odometer needs readings at two times or more.")
    return np.array(sorted(readings.items()))


def _columns_of(headings: list[str]) -> Columns | None:
    """Use the first column of time and the first of distance."""
    plain = [plain_heading(heading) for heading in headings]
    if "ts" in headings:  # A time stamp, in no stated unit; `t_s` is seconds.
        plain[headings.index("ts")] = ""
    columns: Columns = [None] * len(headings)
    for known in TIME_HEADINGS, DISTANCE_HEADINGS:
        first = next((index for index, heading in enumerate(plain) if heading in known), None)
        if first is None:
            return None
        columns[first] = known[plain[first]]
    return columns


def _reading(entry: TableEntry, decimal_commas: bool) -> tuple[float, float]:
    numbers = {unit: number_of(cell, unit, decimal_commas) for unit, cell in entry.cells.items()}
    if not all(abs(number) < _LARGEST for number in numbers.values()):
        raise InputError("its numbers are too large for a time and a distance.")
    time_s, along_mm = (
        sum(number * sizes[unit] for unit, number in numbers.items() if unit in sizes)
        for sizes in (SECONDS, MILLIMETRES)
    )
    return time_s, along_mm


def _is_cut_short(last: TableEntry, before: TableEntry, decimal_commas: bool) -> bool:
    """Tell whether a line's last number lost digits: it is shorter and smaller than the one above, or no number."""
    unit, cell = list(last.cells.items())[-1]
    try:
        now, earlier = (abs(number_of(entry.cells[unit], unit, decimal_commas)) for entry in (last, before))
    except InputError:
        return not text_of(cell).strip("+-.,eE0123456789")
    return now < earlier and len(text_of(cell)) < len(text_of(before.cells[unit]))
