"""What a cable inspection knows beyond its photos: where each picture lies, and what was seen."""

from bisect import bisect
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.files import read_text, write_atomic
from bridgeseg.records import Box, Photo

FILE_NAME = "cable.json"
VERSION = 1


class Stretch(msgspec.Struct, frozen=True):
    """The part of the cable that one unrolled picture shows."""

    photo: str
    start_m: float
    end_m: float
    window: Box | None = None  # The pixels that are exactly this stretch, once round; the whole picture by default.


class Metre(msgspec.Struct, frozen=True):
    """One metre of sheath, and the share of its surface that was seen."""

    start_m: float
    seen_share: float


class Sheath(msgspec.Struct, frozen=True):
    """An unrolled sheath. In each picture, distance grows to the right and the clock downwards from 12."""

    diameter_mm: float
    stretches: tuple[Stretch, ...] = ()
    unseen: tuple[tuple[float, float], ...] = ()  # From and to, in metres.
    uncertain: tuple[tuple[float, float], ...] = ()  # Where the position along the cable is in doubt.
    metres: tuple[Metre, ...] = ()
    notes: tuple[str, ...] = ()
    version: int = VERSION

    @property
    def extent_m(self) -> tuple[float, float]:
        """Return where the survey begins and ends."""
        ends = [end for one in self.stretches for end in (one.start_m, one.end_m)]
        ends += [end for span in self.unseen for end in span]
        return min(ends, default=0.0), max(ends, default=0.0)


class _Versioned(msgspec.Struct):
    version: int


def damage_by_metre(sheath: Sheath, photo: Photo) -> Iterator[tuple[int, str, float]]:
    """Yield (place in `sheath.metres`, class, mm²). A defect in several metres is shared by its extent in each."""
    stretch = next((one for one in sheath.stretches if one.photo == photo.name), None)
    if stretch is None:
        return
    left, _, right, _ = stretch.window or (0, 0, photo.width, photo.height)
    m_per_px = (stretch.end_m - stretch.start_m) / (right - left)
    starts = [metre.start_m for metre in sheath.metres]
    for defect in photo.defects:
        start, end = (stretch.start_m + (x - left) * m_per_px for x in defect.box[::2])
        for place in range(max(bisect(starts, start) - 1, 0), bisect(starts, end)):
            inside = min(end, starts[place] + 1) - max(start, starts[place])
            if inside > 0 and defect.area_mm2:
                yield place, defect.label, defect.area_mm2 * inside / (end - start)


def write_sheath(folder: Path, sheath: Sheath) -> None:
    """Store `sheath` in an inspection folder, where every report finds it."""
    write_atomic(folder / FILE_NAME, msgspec.json.format(msgspec.json.encode(sheath)))


def read_sheath(folder: Path) -> Sheath | None:
    """Return an inspection folder's sheath, or None where it holds ordinary photos."""
    path = folder / FILE_NAME
    if not path.exists():
        return None
    text = read_text(path)
    try:
        if msgspec.json.decode(text, type=_Versioned).version > VERSION:
            raise InputError(f"{path}: written by a newer bridgeseg. Upgrade to read it.")
        return msgspec.json.decode(text, type=Sheath)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: damaged ({error}). Run `bridgeseg cable` again.") from None
