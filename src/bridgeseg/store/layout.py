"""The files in `surfaces/`: where each photo lies, the linked defects of each surface, and the lasting ids."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from bridgeseg.files import write_atomic
from bridgeseg.linking.ids import FORMAT as IDS_FORMAT
from bridgeseg.linking.ids import Ids
from bridgeseg.records import Scale
from bridgeseg.store.sharing import shared
from bridgeseg.store.versions import FORMAT, DamagedError, decode_versioned, encode, read_derived, read_precious
from bridgeseg.surfaces import PhysicalDefect, Surface

SURFACES = "surfaces"


@dataclass(frozen=True)
class Arranged:
    """One surface as it was last worked out."""

    surface: Surface
    identities: tuple[str, ...]  # Of its photos, in the order of its placements.
    linked_scales: dict[str, Scale] = field(default_factory=dict)  # By the name of a photo without one of its own.
    made_from: str = ""  # A digest of the photos, scales and overlaps of its group.


@dataclass(frozen=True)
class _Layout:
    format: int
    arranged: tuple[Arranged, ...]


@dataclass(frozen=True)
class _UnparsedLayout:
    format: int
    arranged: tuple[msgspec.Raw, ...]


@dataclass(frozen=True)
class _Linked:
    format: int
    made_from: str
    defects: tuple[PhysicalDefect, ...]


def read_layout(folder: Path) -> tuple[Arranged, ...]:
    """Return nothing if the file is missing or damaged. Surfaces are parsed one by one, to share what they repeat."""
    layout = read_derived(folder / SURFACES / "layout.json", _UnparsedLayout)
    try:
        return tuple(compact(msgspec.json.decode(text, type=Arranged)) for text in layout.arranged) if layout else ()
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ()


def compact(arranged: Arranged) -> Arranged:
    """Return an equal value. Lone photos from one camera have the same frame and scale, which are held once."""
    surface, (first, *others) = arranged.surface, arranged.surface.placements
    if others:
        return arranged
    placement = replace(first, homography=shared(first.homography), footprint=shared(first.footprint))
    surface = replace(surface, placements=(placement,), element=shared(surface.element), scale=shared(surface.scale))
    return replace(arranged, surface=surface)


def save_layout(folder: Path, arranged: Sequence[Arranged]) -> None:
    write_atomic(folder / SURFACES / "layout.json", encode(_Layout(FORMAT, tuple(arranged))))


def read_ids(folder: Path) -> Ids:
    return read_precious(folder / SURFACES / "ids.json", Ids, "to number the defects anew", IDS_FORMAT) or Ids()


def save_ids(folder: Path, ids: Ids) -> None:
    write_atomic(folder / SURFACES / "ids.json", encode(ids), durable=True)


def read_linked(folder: Path, surface_id: str, made_from: str, shapes: bool) -> Sequence[PhysicalDefect] | None:
    """Return a surface's stored defects, or None unless they were made from exactly this."""
    path = _linked_path(folder, surface_id)
    try:
        with path.open("rb") as file:
            bare = file.readline()
            if decode_versioned(path, bare, _Stamp).made_from != made_from:
                return None
            return decode_versioned(path, file.readline() if shapes else bare, _Linked).defects
    except (FileNotFoundError, DamagedError):
        return None


def save_linked(folder: Path, surface_id: str, made_from: str, defects: Sequence[PhysicalDefect]) -> None:
    """Store two lines of JSON: the defects without their shapes, for lists, and then whole."""
    bare = (replace(one, defect=replace(one.defect, outline=(), centreline=()), stretches=()) for one in defects)
    lines = (encode(_Linked(FORMAT, made_from, tuple(each))) + b"\n" for each in (bare, defects))
    write_atomic(_linked_path(folder, surface_id), b"".join(lines))


def prune_linked(folder: Path, surface_ids: Collection[str]) -> None:
    """Remove the stored defects of all other surfaces."""
    for path in (folder / SURFACES).glob("*.jsonl"):
        if path.stem not in surface_ids:
            path.unlink()


class _Stamp(msgspec.Struct):
    made_from: str


def _linked_path(folder: Path, surface_id: str) -> Path:
    return folder / SURFACES / f"{Path(surface_id).name}.jsonl"
