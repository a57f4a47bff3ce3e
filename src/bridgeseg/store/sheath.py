"""`cable.json`: where each picture of a cable lies and what was seen, and the one surface that they make."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.files import read_text, write_atomic
from bridgeseg.records import Box
from bridgeseg.surfaces import HOURS, Axes, Gap, Placement, Surface

if TYPE_CHECKING:
    from bridgeseg.store.folder import Inspection

FILE_NAME = "cable.json"
VERSION = 2
UNSEEN_GREY = 60  # In the pictures, where no frame showed the sheath.
WHOLE_SHARE = 0.97  # Version 1 rounded, and counted the ragged rims of frames: above this share is all.

Span = tuple[float, float]  # From and to, in metres.


class CableStretch(msgspec.Struct, frozen=True):
    """The part of the cable that one unrolled picture shows."""

    photo: str
    start_m: float
    end_m: float
    window: Box | None = None  # The pixels that are exactly this stretch, once round; the whole picture by default.


class Blind(msgspec.Struct, frozen=True, omit_defaults=True):
    """A patch of sheath that no frame showed. It never crosses 12 o'clock, nor another patch."""

    start_m: float
    end_m: float
    from_clock: float = 0
    to_clock: float = HOURS
    share: float = 1  # Less where it was partly seen.


class Sheath(msgspec.Struct, frozen=True):
    """An unrolled sheath. In each picture, distance grows to the right and the clock downwards from 12."""

    diameter_mm: float
    stretches: tuple[CableStretch, ...] = ()
    blind: tuple[Blind, ...] = ()
    uncertain: tuple[Span, ...] = ()  # Where the position along the cable is in doubt.
    notes: tuple[str, ...] = ()
    placed: bool = True  # False: no motion was measured, and the metres only keep unrelated views apart.
    identities: dict[str, str] = {}  # From a digest of a picture's contents to an older identity that it kept.
    plain_tracking: bool = True  # Whether the way was measured on every frame, and by grain alone.
    version: int = VERSION


class _Metre(msgspec.Struct):
    start_m: float
    seen_share: float


class _Version1(msgspec.Struct):
    """What version 1 knew of coverage: no hours, and rings that count as unseen once any camera missed them."""

    version: int
    unseen: tuple[Span, ...] = ()
    metres: tuple[_Metre, ...] = ()


def write_sheath(folder: Path, sheath: Sheath) -> None:
    write_atomic(folder / FILE_NAME, msgspec.json.format(msgspec.json.encode(sheath)), durable=True)


def read_sheath(folder: Path) -> Sheath | None:
    """Return an inspection folder's sheath, or None where it holds ordinary photos."""
    path = folder / FILE_NAME
    if not path.exists():
        return None
    text = read_text(path)
    try:
        first = msgspec.json.decode(text, type=_Version1)
        if first.version > VERSION:
            raise InputError(f"{path}: written by a newer bridgeseg. Upgrade to read it.")
        sheath = msgspec.json.decode(text, type=Sheath)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: damaged ({error}). Delete it and run `bridgeseg cable` again.") from None
    if first.version == VERSION:
        return sheath
    blind = tuple(_blind_of_version_1(first, sheath.stretches))
    return msgspec.structs.replace(sheath, blind=blind, placed=bool(sheath.stretches), version=VERSION)


def given_surfaces(inspection: "Inspection") -> list[Surface]:
    """Return the surfaces, without ids, whose photos were made on them and so need no placing: a cable's sheath."""
    sheath = read_sheath(inspection.folder)
    heads = {head.name: head for head in inspection.heads()} if sheath else {}
    scale = next((head.scale for head in heads.values() if head.scale), None)
    if sheath is None or scale is None:
        return []
    px_per_m, round_px = 1000 / scale.mm_per_px, round(math.pi * sheath.diameter_mm / scale.mm_per_px)
    stretches = sheath.stretches or _side_by_side({name: head.width / px_per_m for name, head in heads.items()})
    axes = Axes(stretches[0].start_m, px_per_m, stretches[0].window[3] if stretches[0].window else round_px)
    shown = [(one, heads[one.photo]) for one in stretches if one.photo in heads]
    if not shown:
        return []
    left_out = [Blind(one.start_m, one.end_m) for one in stretches if one.photo not in heads]
    surface = Surface(
        id="",
        width=round(axes.x(stretches[-1].end_m)),
        height=axes.round_px,
        placements=tuple(_placement(one, head.width, head.height, axes) for one, head in shown),
        element=inspection.photo(shown[0][0].photo, shapes=False, edits=False).element,
        scale=scale,
        square_on=True,
        notes=sheath.notes,
        title="Unrolled sheath",
        axes=axes if sheath.placed else replace(axes, start_m=None),
        gaps=tuple(_gaps([*_outside(sheath.blind, left_out), *left_out], sheath.uncertain, axes)),
        may_repeat=not sheath.placed,
    )
    return [surface]


def _side_by_side(lengths_m: dict[str, float]) -> tuple[CableStretch, ...]:
    """Version 1 stored no places for views without motion."""
    ends = accumulate(lengths_m.values())
    return tuple(
        CableStretch(name, end - length, end) for (name, length), end in zip(lengths_m.items(), ends, strict=True)
    )


def _placement(stretch: CableStretch, width: int, height: int, axes: Axes) -> Placement:
    """Footprints do not overlap, so no two pictures' defects are taken for one: each was joined before it was cut."""
    left, right = (float(round(axes.x(metres))) for metres in (stretch.start_m, stretch.end_m))
    x, y = stretch.window[:2] if stretch.window else (0, 0)
    footprint = (left, 0.0), (right, 0.0), (right, float(axes.round_px)), (left, float(axes.round_px))
    return Placement(stretch.photo, width, height, (1.0, 0.0, left - x, 0.0, 1.0, 0.0 - y, 0.0, 0.0, 1.0), footprint)


def _gaps(blind: Iterable[Blind], uncertain: Iterable[Span], axes: Axes) -> Iterator[Gap]:
    for one in blind:
        left, right = round(axes.x(one.start_m)), round(axes.x(one.end_m))
        top, bottom = (round(clock / HOURS * axes.round_px) for clock in (one.from_clock, one.to_clock))
        if left < right:
            yield Gap("not seen" if one.share == 1 else "partly seen", (left, top, right, bottom), one.share)
    for start_m, end_m in uncertain:
        yield Gap("position uncertain", (round(axes.x(start_m)), 0, round(axes.x(end_m)), axes.round_px))


def _outside(patches: Sequence[Blind], rings: Iterable[Blind]) -> Sequence[Blind]:
    """Return what lies of `patches` before, between and after some rings."""
    for ring in rings:
        before = (msgspec.structs.replace(one, end_m=min(one.end_m, ring.start_m)) for one in patches)
        after = (msgspec.structs.replace(one, start_m=max(one.start_m, ring.end_m)) for one in patches)
        patches = [one for one in (*before, *after) if one.start_m < one.end_m]
    return patches


def _blind_of_version_1(stored: _Version1, stretches: Sequence[CableStretch]) -> Iterator[Blind]:
    """Put each metre's unseen share into its unseen rings, or over all of it where they cannot hold that much."""
    for metre in stored.metres if stretches else ():
        start_m, end_m = max(metre.start_m, stretches[0].start_m), min(metre.start_m + 1, stretches[-1].end_m)
        rings = [(max(low, start_m), min(high, end_m)) for low, high in stored.unseen if low < end_m and high > start_m]
        missing_m, rings_m = (1 - metre.seen_share) * (end_m - start_m), sum(high - low for low, high in rings)
        if missing_m - rings_m > (1 - WHOLE_SHARE) * (end_m - start_m):
            rings, rings_m = [(start_m, end_m)], end_m - start_m
        for low, high in rings:
            share = max(missing_m / rings_m, 1 - WHOLE_SHARE)
            yield Blind(low, high, share=1 if share > WHOLE_SHARE else round(share, 3))
