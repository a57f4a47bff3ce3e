"""The per-photo table: each photo's scale, element and material."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.scales.cells import MAX_ROWS, WORKBOOKS, Cell, Lines, number_of, readings, text_of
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
EMPTY = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na", "#n/a", "none", "null")
HEADER_WITHIN_ROWS = 50

Header = list[tuple[str, str | None]]  # Each heading, with the column that it stands for.


class Row(msgspec.Struct, frozen=True):
    """What the table says of one photo."""

    scale: ScaleOptions = ScaleOptions()
    element: str | None = None
    material: str | None = None


@dataclass(frozen=True)
class Table:
    rows: dict[str, Row] = field(default_factory=dict)  # By photo name.
    warnings: tuple[str, ...] = ()


def read_table(path: str | Path, names: Iterable[str]) -> Table:
    """Read a CSV or XLSX table and match its rows to the photos `names`, which are paths with forward slashes.

    A row may name a folder; a photo's own row then adds to it. Raises InputError, naming the row, for any doubt.
    """
    path, names = Path(path), list(names)
    header, lines = _find_header(path)
    photos, folders = _spellings(names)
    said: dict[str, dict[int, tuple[int, dict[str, Cell]]]] = defaultdict(dict)  # By photo, then by closeness.
    unmatched = []
    for number, written, values in _entries(path, header, lines):
        closeness, matches = _match(written, photos, folders, f"{path}, row {number}")
        if not matches:
            unmatched.append(written)
            continue
        values = _checked(values, f"{path}, row {number}")
        for name in matches:
            earlier, before = said[name].setdefault(closeness, (number, values))
            if before != values:
                raise InputError(f"{path}: rows {earlier} and {number} say different things of {name}.")
    if names and not said:
        raise InputError(f"{path}: no row names any of the photos, such as {names[0]}.")
    ignored = [heading for heading, column in header if heading and not column]
    missing = [name for name in names if name not in said]
    warnings = (
        f"{path}: {what}: {', '.join(items[:3])}{f' and {len(items) - 3} more' if len(items) > 3 else ''}."
        for what, items in (("columns not used", ignored), ("no such photo", unmatched), ("no row for", missing))
        if items
    )
    rows = {name: _row(values for _, (_, values) in sorted(own.items())) for name, own in said.items()}
    return Table(rows, tuple(warnings))


def _find_header(path: Path) -> tuple[Header, Lines]:
    """Return the header and the rows below it. Titles above it are passed over."""
    known = {spelling: column for column, spellings in HEADINGS.items() for spelling in spellings}
    for lines in readings(path):
        for number, cells in islice(lines, HEADER_WITHIN_ROWS):
            plain = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text_of(cell)).lower()) for cell in cells]
            columns = [known.get(text) for text in plain]
            if "photo" not in columns or len(list(filter(None, plain))) < 2:
                continue
            for cell, text, column in zip(cells, plain, columns, strict=True):
                if column and columns.count(column) > 1:
                    raise InputError(f"{path}, row {number}: two columns give the {column}.")
                if not column and re.fullmatch(r"(distance|scale|gsd|marker|focal)(mm|cm|ft|in|cmpx)?", text):
                    raise InputError(f"{path}: name the column {cell!r} with its unit: one of {', '.join(UNITS)}.")
            if len(list(filter(None, columns))) > 1:
                return list(zip(map(text_of, cells), columns, strict=True)), lines
    raise InputError(f"{path}: no header row with the column photo and one of {', '.join(list(HEADINGS)[1:])}.")


def _entries(path: Path, header: Header, lines: Lines) -> Iterator[tuple[int, str, dict[str, Cell]]]:
    """Yield each row's number, its photo as written, and its other cells by column."""
    headings, is_text = [heading for heading, _ in header], path.suffix.lower() not in WORKBOOKS
    for number, cells in lines:
        where = f"{path}, row {number}"
        if number > MAX_ROWS:
            raise InputError(f"{path}: a table may have at most {MAX_ROWS:,} rows.")
        values = {column: cell for (_, column), cell in zip(header, cells, strict=False) if column}
        values = {column: cell for column, cell in values.items() if text_of(cell).lower() not in EMPTY}
        if not values or text_of(cells[0]).startswith("# ") or cells == headings:
            continue
        if is_text and any(cells[len(header) :]):
            raise InputError(f"{where}: it has more cells than the header. Put quotes round a value with a comma.")
        if is_text and any(re.search(r"\n.*[,;\t|]", text_of(cell)) for cell in values.values()):
            raise InputError(f"{where}: a cell holds further rows. Is a quotation mark not closed?")
        if "photo" not in values:
            raise InputError(f"{where}: it names no photo.")
        yield number, text_of(values.pop("photo")), values


def _checked(values: dict[str, Cell], where: str) -> dict[str, Cell]:
    """Return a row's cells with its numbers read."""
    try:
        values = values | {name: number_of(values[name], unit) for name, unit in UNITS.items() if name in values}
        _row([values])
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return values


def _row(layers: Iterable[dict[str, Cell]]) -> Row:
    """Combine rows from the outermost folder's to the photo's own. A closer source of scale replaces the others."""
    values: dict[str, Cell] = {}
    for layer in layers:
        if "mm_per_px" in layer or "distance_m" in layer or "marker_mm" in layer:
            values = {name: cell for name, cell in values.items() if name not in UNITS or name == "focal_px"}
        values |= layer
    scale = ScaleOptions(**{column: float(values[column]) for column in UNITS if column in values})
    texts = (re.sub(r"[\s\x00-\x1f]+", " ", text_of(values.get(name, ""))).strip() for name in ("element", "material"))
    return Row(scale, *(text or None for text in texts))


def _key(text: str) -> str:
    return str(PurePosixPath(unicodedata.normalize("NFC", text).replace("\\", "/").casefold())).strip("/")


def _spellings(names: list[str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Index the photos by each ending of their paths, with and without extension, and by each of their folders."""
    photos, folders = defaultdict(list), defaultdict(list)
    for name in names:
        parts = _key(name).split("/")
        for depth in range(len(parts)):
            ending = "/".join(parts[depth:])
            for spelling in {ending, ending.rpartition(".")[0]}:
                photos[spelling].append(name)
            folders["/".join(parts[:depth]) or "*"].append(name)
    return photos, folders


def _match(
    written: str, photos: dict[str, list[str]], folders: dict[str, list[str]], where: str
) -> tuple[int, list[str]]:
    """Return how closely a row's text names photos (a folder's depth; more for a photo), and those photos."""
    key = _key(written)
    if key in folders:
        return (key != "*") + key.count("/"), folders[key]
    parts = key.split("/")
    for depth in range(len(parts)):
        ending = "/".join(parts[depth:])
        found = photos.get(ending, [])
        whole = [name for name in found if ending in (_key(name), _key(name).rpartition(".")[0])]
        # A path from further up, such as a full one, must end in a photo's whole name.
        found = [name for name in whole if name == written] or whole or ([] if depth else found)
        if len(found) > 1:
            raise InputError(f"{where}: {written} could be {found[0]} or {found[1]}. Write its folder and extension.")
        if found:
            return 1000, found
    return 0, []
