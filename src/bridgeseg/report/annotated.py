"""What the pre-annotation formats share: a folder with copies of the photos, which any labelling tool can open."""

import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import msgspec
from PIL import Image

from bridgeseg.errors import InputError
from bridgeseg.files import replacing
from bridgeseg.media.photo import open_image, orientation_of, read_photo
from bridgeseg.records import Photo
from bridgeseg.report.contents import Report

_SUFFIXES = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}
CHECKSUM = "bridgeseg_checksum"
_MARK = ".bridgeseg-export"


def photos_copied(report: Report, folder: Path, problems: list[str]) -> Iterator[tuple[Photo, PurePosixPath]]:
    """Copy each photo into `folder`, and yield it with its path there. One that cannot be read joins `problems`."""
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        raise InputError(f"{folder} holds files that bridgeseg did not export. Choose another folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    stems: set[str] = set()
    for photo in report.photos():
        try:
            yield photo, _copy(report.inspection.source_path(photo), photo, folder, stems)
        except InputError as error:
            problems.append(str(error))


def finish(report: Report, folder: Path, problems: list[str]) -> None:
    """Name each problem, and fail if there was one."""
    for problem in problems:
        report.notify(problem)
    if problems:
        raise InputError(f"{len(problems):,} of the photos could not be exported; the rest are in {folder}.")


def checksum(annotations: object) -> int:
    """Return a number, stored beside annotations, that shows later whether someone has corrected them."""
    return zlib.crc32(msgspec.json.encode(annotations))


def corrected(path: Path, key: str) -> bool:
    """Tell whether `path` exists, and its annotations under `key` are other than those that were exported."""
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=dict[str, msgspec.Raw])
        return key not in saved or bytes(saved.get(CHECKSUM, b"")) != b"%d" % checksum(saved[key])
    except FileNotFoundError:
        return False
    except msgspec.DecodeError:
        return True


def _copy(source: Path, photo: Photo, folder: Path, stems: set[str]) -> PurePosixPath:
    """Tools disagree on EXIF rotation and few read HEIC or 16 bits, so such a photo is saved upright and plain."""
    name = PurePosixPath(photo.name)
    with open_image(source) as image:
        kind = "JPEG" if image.format in ("JPEG", "MPO", "HEIF") else "PNG"
        plain = image.format in (kind, "MPO") and image.mode in ("RGB", "L") and orientation_of(image) == 1
        if sorted(image.size) != sorted((photo.width, photo.height)):
            raise InputError(f"{source}: not the photo that was inspected, as its size has changed. Inspect it again.")
    # Labels are paired with photos by stem, so a.jpg and a.png must come to differ in theirs.
    while name.suffix.lower() not in _SUFFIXES[kind] or str(name.with_suffix("")).casefold() in stems:
        name = name.with_name(name.name + _SUFFIXES[kind][0])
    stems.add(str(name.with_suffix("")).casefold())
    if (folder / name).resolve() != source.resolve():
        with replacing(folder / name) as scratch:
            if plain:
                shutil.copyfile(source, scratch)
            else:
                Image.fromarray(read_photo(source)).save(scratch, kind, quality=97, subsampling=0, compress_level=1)
    return name
