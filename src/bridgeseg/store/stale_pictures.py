"""Keeping each photo's overlay and close-ups in step with its review."""

from collections.abc import Callable
from contextlib import suppress

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.records import UNLISTED, Photo
from bridgeseg.store.edits import checksum
from bridgeseg.store.folder import Inspection
from bridgeseg.store.staleness import digest_of
from bridgeseg.store.versions import FORMAT
from bridgeseg.store.writer import redraw

# Beside the close-ups, so that it goes when `inspect` draws them anew: digests of the edits, and of what is drawn.
_DRAWN = ".drawn"


def redraw_reviewed(inspection: Inspection, notify: Callable[[str], None]) -> None:
    """Draw the pictures again wherever they do not show what the review says. Masks stay the model's own."""
    if not (inspection.folder / "edits").is_dir():
        return
    for name in inspection.names():
        try:
            _redraw(inspection, name)
        except (InputError, OSError) as error:
            notify(f"The pictures of {name} are from before its review. {error}")


def note_first_edit(inspection: Inspection, found: Photo) -> None:
    """Call before saving edits: a photo that has none yet is known to show the model's defects."""
    marker = inspection.pictures_path(found.name) / _DRAWN
    if not (inspection.edits_path(found.name).exists() or marker.exists()):
        write_atomic(marker, f" {_drawn(found)}")


def _drawn(photo: Photo) -> str:
    return str(checksum(tuple(defect for defect in photo.defects if defect.status not in UNLISTED)))


def _redraw(inspection: Inspection, name: str) -> None:
    marker = inspection.pictures_path(name) / _DRAWN
    edited = drawn_at = drawn = ""
    with suppress(FileNotFoundError):
        edited = digest_of(inspection.edits_path(name))
    with suppress(FileNotFoundError):
        drawn_at, _, drawn = marker.read_text().partition(" ")
    if edited == drawn_at:
        return
    photo = inspection.photo(name, rejected=True, doubtful=True)
    wanted = _drawn(photo)
    # Accepting a defect changes no picture, and is most of a review.
    if wanted != drawn:
        with inspection.pixels(photo) as pixels:
            write_atomic(marker, "partly redrawn")
            redraw(inspection, photo, pixels)
    if wanted != drawn or inspection.format == FORMAT:  # An older folder is not changed merely to save time.
        write_atomic(marker, f"{edited} {wanted}")
