"""The per-photo table: each photo's scale, element and material."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.media.cells import Cell, has_decimal_commas, number_of, text_of
from bridgeseg.media.table import TableEntry, plain_heading, read_columns
from bridgeseg.scales.matching import PhotoIndex
from bridgeseg.scales.options import ScaleOptions

# Each column's headings, without case, spaces and punctuation.
HEADINGS = {
    "photo": ("photo", "photos", "photoname", "image", "imagename", "file", "filename"),
    "mm_per_px": ("mmperpx", "mmperpixel", "mmpx", "mmpixel", "scalemmpx", "gsdmmpx"),
    "distance_m": ("distancem",),
    "marker_mm": ("markermm",),
    "focal_px": ("focalpx",),
    "element": ("element", "member"),
    "material": ("material",),
}
UNITS = {"mm_per_px": "mm/px", "distance_m": "m", "marker_mm": "mm", "focal_px": "px"}
_COLUMN_OF = {spelling: column for column, spellings in HEADINGS.items() for spelling in spellings}


class ScaleRow(msgspec.Struct, frozen=True):
    """What the table says of one photo."""

    scale: ScaleOptions = ScaleOptions()
    element: str | None = None
    material: str | None = None


@dataclass(frozen=True)
class ScaleTable:
    rows: dict[str, ScaleRow] = field(default_factory=dict)  # By photo name.
    warnings: tuple[str, ...] = ()


def read_table(path: str | Path, photos: Mapping[str, str | Path] | Iterable[str]) -> ScaleTable:
    """Read a CSV or XLSX table and match its rows to `photos`, which maps each photo's name to its full path.

    Names alone are taken as paths from the table's folder. A row may name a folder; a photo's own row then adds to
    it. Raises InputError, naming the row, for any doubt.
    """
    path = Path(path)
    sources = photos if isinstance(photos, Mapping) else {name: path.resolve().parent / name for name in photos}
    header = f"the column photo and one of {', '.join(list(HEADINGS)[1:])}"
    entries, ignored = read_columns(path, _columns_of, header)
    for entry in entries:
        if "photo" not in entry.cells:
            raise InputError(f"{path}, row {entry.number}: it names no photo.")
    index = PhotoIndex(sources, [text_of(entry.cells["photo"]) for entry in entries], path)
    layers, unmatched = _layers(path, entries, index)
    if sources and len(unmatched) == len(entries):
        example = Path(next(iter(sources.values())))
        raise InputError(f"{path}: no row names any of the photos, such as {example.parent.name}/{example.name}.")
    missing = [name for name in sources if name not in layers]
    warnings = (
        f"{path}: {what}: {', '.join(items[:3])}{f' and {len(items) - 3} more' if len(items) > 3 else ''}."
        for what, items in (("columns not used", ignored), ("no such photo", unmatched), ("no row for", missing))
        if items
    )
    return ScaleTable({name: _row(own) for name, own in layers.items()}, tuple(warnings))


def _columns_of(headings: list[str]) -> list[str | None] | None:
    columns = [_COLUMN_OF.get(plain_heading(heading)) for heading in headings]
    if "photo" not in columns:
        return None
    for heading in headings:
        text = plain_heading(heading)
        if text not in _COLUMN_OF and re.fullmatch(r"(distance|scale|gsd|marker|focal)(mm|cm|ft|in|cmpx)?", text):
            raise InputError(f"name the column {heading!r} with its unit: one of {', '.join(UNITS)}.")
    return columns if len(list(filter(None, columns))) > 1 else None


def _layers(
    path: Path, entries: list[TableEntry], index: PhotoIndex
) -> tuple[dict[str, list[dict[str, Cell]]], list[str]]:
    """Return each photo's rows, from the outermost folder's to its own, and the names that fit nothing."""
    commas = has_decimal_commas(entry.cells.get(name, "") for entry in entries for name in UNITS)
    said: dict[str, dict[int, tuple[int, dict[str, Cell]]]] = defaultdict(dict)  # By photo, then by closeness.
    unmatched = []
    for entry in entries:
        values = dict(entry.cells)
        try:
            match = index.match(written := text_of(values.pop("photo")))
            if match is None:
                unmatched.append(written)
                continue
            if match.names:
                values |= {name: number_of(values[name], UNITS[name], commas) for name in UNITS if name in values}
                _row([values])
        except InputError as error:
            raise InputError(f"{path}, row {entry.number}: {error}") from None
        for name in match.names:
            earlier, before = said[name].setdefault(match.closeness, (entry.number, values))
            if before != values:
                raise InputError(f"{path}: rows {earlier} and {entry.number} say different things of {name}.")
    return {name: [values for _, (_, values) in sorted(own.items())] for name, own in said.items()}, unmatched


def _row(layers: Iterable[dict[str, Cell]]) -> ScaleRow:
    """Combine rows from the outermost folder's to the photo's own. A closer source of scale replaces the others."""
    values: dict[str, Cell] = {}
    for layer in layers:
        if "mm_per_px" in layer or "distance_m" in layer or "marker_mm" in layer:
            values = {name: cell for name, cell in values.items() if name not in UNITS or name == "focal_px"}
        values |= layer
    scale = ScaleOptions(**{column: float(values[column]) for column in UNITS if column in values})
    texts = (re.sub(r"[\s\x00-\x1f]+", " ", text_of(values.get(name, ""))).strip() for name in ("element", "material"))
    return ScaleRow(scale, *(text or None for text in texts))
