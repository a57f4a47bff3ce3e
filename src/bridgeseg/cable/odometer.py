"""Reading a robot's odometer log."""

import csv
import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bridgeseg.errors import InputError
from bridgeseg.files import read_text

TIMES = {"time_s": 1.0, "t_s": 1.0, "seconds": 1.0, "time_ms": 0.001}
DISTANCES = {
    f"{name}_{unit}": mm
    for name in ("along", "distance", "position", "odometer")
    for unit, mm in (("m", 1000.0), ("cm", 10.0), ("mm", 1.0))
}


def read_odometer(path: Path) -> NDArray[np.float64]:
    """Return a CSV file's readings in order of time, (N, 2): seconds on the videos' clock, and mm."""
    lines = read_text(path).splitlines()
    start, delimiter, (time_column, seconds), (distance_column, mm) = _header(path, lines)
    readings, columns = dict[float, float](), len(_cells(lines[start], delimiter))
    for number, line in enumerate(lines[start + 1 :], start + 2):
        cells = _cells(line, delimiter)
        if not any(cells):
            continue
        if len(cells) <= max(time_column, distance_column) or any(cells[columns:]):
            raise InputError(f"{path}, line {number}: {len(cells)} values under a header of {columns}.")
        time_s, distance = (_number(cells[at], delimiter, path, number) for at in (time_column, distance_column))
        readings[time_s * seconds] = distance * mm
    if len(readings) < 2:
        raise InputError(f"{path}: an odometer needs readings at two times or more.")
    return np.array(sorted(readings.items()))


def _header(path: Path, lines: list[str]) -> tuple[int, str, tuple[int, float], tuple[int, float]]:
    """Return the header's line and delimiter, then the column and the unit of time and of distance."""
    for start, line in enumerate(lines[:50]):
        for delimiter in ",;\t":
            names = ["_".join(re.findall(r"[a-z]+", cell.lower())) for cell in _cells(line, delimiter)]
            times, distances = (
                [(at, known[name]) for at, name in enumerate(names) if name in known] for known in (TIMES, DISTANCES)
            )
            if times and distances:
                return start, delimiter, times[0], distances[0]
    raise InputError(f"{path}: the `odometer` file needs a header with the columns time_s and along_m (or along_mm).")


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])]


def _number(cell: str, delimiter: str, path: Path, line: int) -> float:
    try:
        # Spreadsheets separate cells by semicolons just where the comma is the decimal mark.
        value = float(cell.replace(",", ".") if delimiter == ";" else cell)
    except ValueError:
        value = math.nan
    if not abs(value) < 1e13:
        raise InputError(f"{path}, line {line}: {cell!r} is not a number. Write it like 1234.5.")
    return value
