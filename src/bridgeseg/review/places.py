"""Where a defect that was drawn on unrolled sheath lies on its cable."""

from bridgeseg.records import Box, Photo
from bridgeseg.report.sheath import Sheath


def place_on_cable(sheath: Sheath | None, photo: Photo, box: Box) -> tuple[float | None, float | None]:
    """Return the metres along the cable and the clock position of a box's centre; None for an ordinary photo."""
    stretch = next((one for one in sheath.stretches if one.photo == photo.name), None) if sheath else None
    if stretch is None:
        return None, None
    left, top, right, bottom = stretch.window or (0, 0, photo.width, photo.height)
    along = ((box[0] + box[2]) / 2 - left) / (right - left)
    around = ((box[1] + box[3]) / 2 - top) / (bottom - top)
    return round(stretch.start_m + along * (stretch.end_m - stretch.start_m), 4), round(12 * around % 12, 2) or 12.0
