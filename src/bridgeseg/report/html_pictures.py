"""How the page finds its pictures: by links into the inspection folder, or inside itself."""

import base64
import heapq
from pathlib import Path
from urllib.parse import quote

from bridgeseg.records import Photo
from bridgeseg.report.columns import RegisterEntry
from bridgeseg.report.contents import Report

# A standalone page holds the pictures of the worst defects only, or no browser would open a large one.
MAX_EMBEDDED_DEFECTS = 5000
MAX_EMBEDDED_PHOTOS = 500
MAX_EMBEDDED_TILES = 200
_PHOTO_PX, _FRAME_PX, _TILE_PX = 1400, 960, 2400


class PictureLinks:
    """The addresses of pictures for a page that lies in the inspection folder."""

    def __init__(self, report: Report) -> None:
        self._inspection = report.inspection

    def of_photo(self, photo: Photo) -> dict[str, str | None]:
        overlay, folder = self._inspection.overlay_path(photo.name), self._inspection.pictures_path(photo.name)
        return {"overlay": self.of_tile(overlay), "pictures": self.of_tile(folder)}

    def of_defect(self, entry: RegisterEntry) -> list[str | None]:
        """Return its close-up and its best frame. The page finds a linked close-up by the sighting's number."""
        return [None, quote(entry.defect.best_frame)] if entry.defect.best_frame else []

    def of_tile(self, path: Path) -> str | None:
        return quote(path.relative_to(self._inspection.folder).as_posix())


class Embedded(PictureLinks):
    """The pictures themselves, for a page that travels alone."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        ranked = (
            (severity, entry.id, entry.photo.name)
            for listing in report.listings()
            for severity, entry in zip(listing.severities, listing.entries, strict=True)
        )
        worst = heapq.nlargest(MAX_EMBEDDED_DEFECTS + 1, ranked)
        self._defects = {id for _, id, _ in worst[:MAX_EMBEDDED_DEFECTS]}
        names = dict.fromkeys([*(name for *_, name in worst if name), *report.numbers])
        self._photos, self._tiles_left = set(list(names)[:MAX_EMBEDDED_PHOTOS]), MAX_EMBEDDED_TILES
        if len(worst) > MAX_EMBEDDED_DEFECTS or len(names) > MAX_EMBEDDED_PHOTOS:
            report.notify(
                f"The page lists every defect, with pictures of the worst {MAX_EMBEDDED_DEFECTS:,} defects and "
                f"{MAX_EMBEDDED_PHOTOS:,} photos. The inspection folder's own report.html shows them all."
            )

    def of_photo(self, photo: Photo) -> dict[str, str | None]:
        wanted = photo.name in self._photos
        return {"overlay": _reduced(self._inspection.overlay_path(photo.name), _PHOTO_PX) if wanted else None}

    def of_defect(self, entry: RegisterEntry) -> list[str | None]:
        if entry.sighting is None or entry.id not in self._defects:
            return []
        path, frame = self._inspection.picture_path(entry.photo.name, entry.sighting.id), entry.defect.best_frame
        return [
            data_url("image/jpeg", path.read_bytes()) if path.is_file() else None,
            _reduced(self._inspection.folder / frame, _FRAME_PX) if frame else None,
        ]

    def of_tile(self, path: Path) -> str | None:
        self._tiles_left -= 1
        return _reduced(path, _TILE_PX) if self._tiles_left >= 0 else None


def address_of(report: Report, path: Path, longest_px: int) -> str | None:
    """Return the address of one more picture of the inspection folder, or None if it is lost."""
    if report.standalone:
        return _reduced(path, longest_px)
    return PictureLinks(report).of_tile(path) if path.is_file() else None


def _reduced(path: Path, longest_px: int) -> str | None:
    from bridgeseg.report.pictures import jpeg, reduced

    image = reduced(path, (longest_px, longest_px))
    return data_url("image/jpeg", jpeg(image).getvalue()) if image else None


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
