"""One photo's JSON file.

Its first line holds everything but the defects' shapes, which are most of the bytes, so a list of thousands of
photos is made from first lines alone. The file as a whole is ordinary JSON.
"""

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath

import msgspec

from bridgeseg.records import Line, Photo, Polygon, Scale
from bridgeseg.scales import ScaleOptions, ScaleRow
from bridgeseg.store.sharing import shared
from bridgeseg.store.staleness import digest
from bridgeseg.store.versions import FORMAT, Versioned, decode_versioned, encode


class Given(msgspec.Struct, frozen=True):
    """What the user has said of one photo. It holds until a later run says something else."""

    scale: ScaleOptions = ScaleOptions()
    element: str | None = None
    material: str | None = None
    row: ScaleRow = ScaleRow()  # Of the table, which comes before the rest.
    no_overlap: bool = False


class Origin(msgspec.Struct, frozen=True):
    """What a record was made from, so that a later run can tell whether it still holds."""

    finder: str = ""  # A digest of the model, or of the masks that stood in for one.
    sizing: str = ""  # A digest of the scale settings and grading rules that bear on this photo.
    stamp: str = ""  # The file's size and times: quick to check.
    digest: str = ""  # Of the file's bytes: settles it when the stamp differs.
    pixels: str = ""  # A checksum of the picture, which stays when a program only changes the file's tags.
    given: Given = Given()


class VideoRecord(msgspec.Struct, frozen=True):
    """One video; each of its frames is a photo with a record of its own."""

    format: int
    source: str
    origin: Origin
    frames: tuple[str, ...] | None = None  # Their names, once the video has been read to its end.
    problem: str | None = None


class Head(msgspec.Struct):
    """A photo without its defects, for lists of all photos."""

    name: str
    source: str
    width: int
    height: int
    scale: Scale | None = None
    taken: str | None = None
    time_s: float | None = None
    identity: str = ""
    run: str = ""
    origin: Origin = Origin()


class _Shape(msgspec.Struct):
    outline: tuple[Polygon, ...]
    centreline: tuple[Line, ...] = ()
    width_profile_px: tuple[tuple[float, float], ...] = ()


class _Record(Versioned):
    origin: Origin
    photo: Photo
    shapes: tuple[_Shape, ...] = ()


class _Profile(msgspec.Struct):
    width_profile_px: tuple[tuple[float, float], ...] = ()


class _Profiles(Versioned):
    origin: Origin
    photo: Photo
    shapes: tuple[_Profile, ...] = ()


class _Heads(Versioned):
    origin: Origin
    photo: Head


def content_key(file_digest: str, name: str, is_frame: bool) -> str:
    """Name a photo's contents by its file's digest and a frame's number. This is a new photo's identity."""
    if not file_digest:  # It was made here, as a stretch of sheath is.
        return digest(name)
    return f"{file_digest}-{PurePosixPath(name).stem}" if is_frame else file_digest


def encode_record(photo: Photo, origin: Origin) -> bytes:
    """Return the file's bytes."""
    shapes = [_Shape(defect.outline, defect.centreline, defect.width_profile_px) for defect in photo.defects]
    bare = tuple(replace(defect, outline=(), centreline=(), width_profile_px=()) for defect in photo.defects)
    head = encode({"format": FORMAT, "origin": origin, "photo": replace(photo, defects=bare)})
    return b'%s,\n"shapes":%s}\n' % (head[:-1], encode(shapes))


def read_record(path: Path, shapes: bool = True, profiles: bool = False) -> Photo:
    """Read a photo. Without `shapes` its defects have no outlines or centrelines, nor profiles unless `profiles`."""
    data = path.read_bytes() if shapes or profiles else first_line(path)
    record = decode_versioned(path, data, _Record) if shapes else decode_versioned(path, data, _Profiles)
    photo = identified(record.photo, record.origin)
    if not (shapes or profiles):
        return photo
    pairs = zip(photo.defects, record.shapes, strict=True)
    return replace(photo, defects=tuple(replace(defect, **msgspec.structs.asdict(shape)) for defect, shape in pairs))


def read_head(path: Path) -> Head:
    record = decode_versioned(path, first_line(path), _Heads)
    head, origin = record.photo, record.origin
    head.scale, head.run = shared(head.scale), shared(head.run)
    head.origin = msgspec.structs.replace(
        origin, finder=shared(origin.finder), sizing=shared(origin.sizing), given=shared(origin.given)
    )
    head.identity = head.identity or content_key(head.origin.digest, head.name, head.time_s is not None)
    return head


def identified(photo: Photo, origin: Origin) -> Photo:
    """Give a photo its identity, if it has none yet."""
    if photo.identity:
        return photo
    return replace(photo, identity=content_key(origin.digest, photo.name, photo.time_s is not None))


def first_line(path: Path) -> bytes:
    """Return a record without its shapes."""
    with path.open("rb") as file:
        line = file.readline()
        if line.endswith(b"},\n") and file.seek(-2, os.SEEK_END) and file.read() == b"}\n":
            return line[:-2] + b"}"
        file.seek(0)  # It is cut off, or an editor has laid it out anew.
        return file.read()
