"""Writing a photo's files, so that a kill, a full disk or a second run leaves every photo whole."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bridgeseg.files import write_atomic
from bridgeseg.records import UNLISTED, Photo, Region
from bridgeseg.store.carry_over import carry_over
from bridgeseg.store.edits import edits_lock, lay_over, read_edits, settle_edits, write_edits
from bridgeseg.store.folder import SCRATCH, Inspection
from bridgeseg.store.record import Origin, encode_record, identified

if TYPE_CHECKING:
    from bridgeseg.media.pixels import Pixels
    from bridgeseg.store.pictures import Canvas

EARLIER = ".old"  # Ends the name of a record while the photo's files are being replaced.


def save_photo(
    inspection: Inspection,
    photo: Photo,
    pixels: "Pixels",
    regions: Sequence[Region],
    origin: Origin | None = None,
    canvas: "Canvas | None" = None,
) -> None:
    """Store a photo's record, mask, overlay and defect pictures, in place of any under that name.

    Its review is carried over to the new findings. Safe from many threads or machines at once, for different photos,
    while one run holds the folder. `canvas` spares reducing the photo again.
    """
    from bridgeseg.store.mask_png import write_mask
    from bridgeseg.store.pictures import Canvas

    folder, photo = inspection.folder, identified(photo, origin or Origin())
    settle_edits(folder, photo.name, photo.identity)
    edits = read_edits(folder, photo.name)
    carried = edits and carry_over(edits, photo, lambda: pixels)
    shown = lay_over(photo, carried, inspection.grade) if carried and carried.fits(photo) else photo
    with _staging(inspection) as scratch:
        listed = [region for region in regions if not region.doubtful]
        write_mask(scratch / "mask", (photo.width, photo.height), listed, inspection.classes)
        (scratch / "record").write_bytes(encode_record(photo, origin or Origin()))
        for path, jpeg in _drawings(inspection, shown, canvas or Canvas(pixels)):
            is_overlay = path == inspection.overlay_path(photo.name)
            (scratch / "overlay" if is_overlay else scratch / "pictures" / path.name).write_bytes(jpeg)
        _commit(inspection, photo.name, scratch)
    if carried and carried != edits:
        with edits_lock(folder):
            if read_edits(folder, photo.name) == edits:  # Or else the reviewer has saved a later state meanwhile.
                write_edits(folder, photo.name, carried)


def redraw(inspection: Inspection, photo: Photo, pixels: "Pixels") -> None:
    """Draw the overlay and defect pictures of a reviewed photo again. Its record and mask stay the model's."""
    from bridgeseg.store.pictures import Canvas

    for path, jpeg in _drawings(inspection, photo, Canvas(pixels)):
        write_atomic(path, jpeg)


def save_record(inspection: Inspection, photo: Photo, origin: Origin) -> None:
    """Replace a photo's record alone: for new sizes or grades of the same defects."""
    write_atomic(inspection.record_path(photo.name), encode_record(photo, origin))


def drop_photo(inspection: Inspection, name: str) -> None:
    """Remove a photo's record, mask and pictures. A reviewer's edits stay."""
    for path in inspection.record_path(name), inspection.mask_path(name), inspection.overlay_path(name):
        path.unlink(missing_ok=True)
    shutil.rmtree(inspection.pictures_path(name), ignore_errors=True)


def take_back(inspection: Inspection, name: str) -> None:
    """Restore the record of a photo whose files a stopped run was replacing: it holds what the photo was given.

    The mask and pictures may be a mixture, and go. So the next run that meets the photo makes them again.
    """
    earlier = _earlier_path(inspection, name)
    if inspection.record_path(name).exists():
        earlier.unlink(missing_ok=True)
    elif earlier.exists():
        drop_photo(inspection, name)
        earlier.replace(inspection.record_path(name))


def _earlier_path(inspection: Inspection, name: str) -> Path:
    return inspection.record_path(name).with_suffix(EARLIER)


def _drawings(inspection: Inspection, photo: Photo, canvas: "Canvas") -> Iterator[tuple[Path, bytes]]:
    from bridgeseg.store.pictures import encode_jpeg

    standing = [defect for defect in photo.defects if defect.status not in UNLISTED]
    yield inspection.overlay_path(photo.name), encode_jpeg(canvas.overlay(standing))
    for defect in photo.defects:
        yield inspection.picture_path(photo.name, defect.id), encode_jpeg(canvas.picture(defect))


@contextmanager
def _staging(inspection: Inspection) -> Iterator[Path]:
    scratch = inspection.folder / SCRATCH / uuid.uuid4().hex
    (scratch / "pictures").mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _commit(inspection: Inspection, name: str, scratch: Path) -> None:
    """Move finished files into place. The record goes first and comes last, so it never vouches for a mixture."""
    moves = {
        "mask": inspection.mask_path(name),
        "overlay": inspection.overlay_path(name),
        "pictures": inspection.pictures_path(name),
        "record": inspection.record_path(name),
    }
    for target in moves.values():
        target.parent.mkdir(parents=True, exist_ok=True)
    if moves["record"].exists():
        moves["record"].replace(_earlier_path(inspection, name))
    if moves["pictures"].exists():
        moves["pictures"].replace(scratch / "earlier")
    for part, target in moves.items():
        (scratch / part).replace(target)
    _earlier_path(inspection, name).unlink(missing_ok=True)
