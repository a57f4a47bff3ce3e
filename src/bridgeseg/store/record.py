"""One photo's JSON file.

Its first line holds everything but the defects' shapes, which are most of the bytes, so a list of thousands of
photos is made from first lines alone. The file as a whole is ordinary JSON.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from bridgeseg.errors import InputError
from bridgeseg.records import Line, Photo, Polygon

FORMAT = 1
T = TypeVar("T")


class Origin(msgspec.Struct, frozen=True):
    """What a record was made from, so that a later run can tell whether it still holds."""

    finder: str = ""  # A digest of the model, or of the masks that stood in for one.
    sizing: str = ""  # A digest of the scale settings and grading rules that bear on this photo.
    stamp: str = ""  # The file's size and times: quick to check.
    digest: str = ""  # Of the file's bytes: settles it when the stamp differs.


class _Version(msgspec.Struct):
    format: int


class VideoRecord(msgspec.Struct, frozen=True):
    """One video; each of its frames is a photo with a record of its own."""

    format: int
    source: str
    origin: Origin
    frames: tuple[str, ...] | None = None  # Their names, once the video has been read to its end.
    problem: str | None = None


class _Shape(msgspec.Struct):
    outline: tuple[Polygon, ...]
    centreline: tuple[Line, ...] = ()
    width_profile_px: tuple[tuple[float, float], ...] = ()


class _Record(_Version):
    origin: Origin
    photo: Photo
    shapes: tuple[_Shape, ...] = ()


class _Profile(msgspec.Struct):
    width_profile_px: tuple[tuple[float, float], ...] = ()


class _Profiles(_Version):
    photo: Photo
    shapes: tuple[_Profile, ...] = ()


class _Place(msgspec.Struct):
    source: str


class _Head(_Version):
    origin: Origin
    photo: _Place


def encode_record(photo: Photo, origin: Origin) -> bytes:
    """Return the file's bytes."""
    shapes = [_Shape(defect.outline, defect.centreline, defect.width_profile_px) for defect in photo.defects]
    bare = tuple(replace(defect, outline=(), centreline=(), width_profile_px=()) for defect in photo.defects)
    encode = msgspec.json.Encoder(enc_hook=_plain_number).encode
    head = encode({"format": FORMAT, "origin": origin, "photo": replace(photo, defects=bare)})
    return b'%s,\n"shapes":%s}\n' % (head[:-1], encode(shapes))


def read_record(path: Path, shapes: bool = True, profiles: bool = False) -> Photo:
    """Read a photo. Without `shapes` its defects have no outlines or centrelines, nor profiles unless `profiles`."""
    if not (shapes or profiles):
        return decode_versioned(path, _first_line(path), _Record).photo
    data = path.read_bytes()
    record = decode_versioned(path, data, _Record) if shapes else decode_versioned(path, data, _Profiles)
    pairs = zip(record.photo.defects, record.shapes, strict=True)
    return replace(record.photo, defects=tuple(replace(one, **msgspec.structs.asdict(shape)) for one, shape in pairs))


def read_origin(path: Path) -> tuple[str, Origin]:
    """Return a record's source file and origin."""
    head = decode_versioned(path, _first_line(path), _Head)
    return head.photo.source, head.origin


def decode_versioned(path: Path, data: bytes, kind: type[T]) -> T:
    """Parse the bytes of a JSON file that has a `format` number; one from a later release is refused."""
    try:
        version = msgspec.json.decode(data, type=_Version).format
        if version > FORMAT:
            raise InputError(f"{path}: written by a newer bridgeseg (format {version}). Upgrade to open it.")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(f"{path}: damaged ({error}). Run inspect again to make it anew.") from None


class DamagedError(InputError):
    """A stored file does not parse."""


def _first_line(path: Path) -> bytes:
    with path.open("rb") as file:
        line = file.readline()
        if line.endswith(b"},\n") and file.seek(-2, os.SEEK_END) and file.read() == b"}\n":
            return line[:-2] + b"}"
        file.seek(0)  # It is cut off, or an editor has laid it out anew.
        return file.read()


def _plain_number(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))
