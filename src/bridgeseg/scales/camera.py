"""Scale from the distance to the surface and the focal length."""

import math
from contextlib import suppress
from typing import Literal

from bridgeseg.media.metadata import Metadata
from bridgeseg.records import Scale
from bridgeseg.scales.options import RANGES, NoScale

FILM_DIAGONAL_MM = math.hypot(36, 24)
MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}  # By FocalPlaneResolutionUnit.
# A nominal focal length, a range to one point, and a view up to about 15 degrees from square on.
RELATIVE_ERROR = 0.06


def laser_range_m(metadata: Metadata) -> float | None:
    """Return the range that a DJI laser measured to the middle of the photo. Altitude is never a distance."""
    distance = metadata.number("LRFTargetDistance")
    return distance if distance and distance > 0 and metadata.xmp.get("LRFStatus") == "Normal" else None


def scale_at(
    distance_m: float,
    source: Literal["distance", "laser"],
    metadata: Metadata,
    shape: tuple[int, ...],
    focal_px: float | None = None,
) -> Scale:
    """Return the scale of a square-on surface at this distance. Raises NoScale if the focal length is in doubt."""
    # A lens focused close stands further from its sensor: at 0.5 m, a 50 mm lens magnifies a tenth more.
    lens_mm = 0 if focal_px else max(metadata.number("FocalLength") or 0, 0)
    if distance_m * 1000 <= 2 * lens_mm:
        raise NoScale(f"{distance_m:g} m is too near for a {lens_mm:g} mm lens; use a marker")
    mm_per_px = (distance_m * 1000 - lens_mm) / (focal_px or focal_length_px(metadata, shape))
    return Scale(mm_per_px, source, RELATIVE_ERROR, distance_m=distance_m)


def focal_length_px(metadata: Metadata, shape: tuple[int, ...]) -> float:
    """Return the focal length in pixels of a photo of `shape` (H, W), which may have been resized since."""
    short, long = sorted(shape[:2])
    tagged_short, tagged_long = sorted(metadata.number(tag) or 0 for tag in ("ExifImageWidth", "ExifImageHeight"))
    if tagged_short > 0 and not math.isclose(tagged_long / tagged_short, long / short, rel_tol=0.01):
        raise NoScale("the photo was cropped, so its focal length no longer applies; give focal_px")
    if (metadata.number("DigitalZoomRatio") or 1) > 1.02:
        raise NoScale("digital zoom was used, which cameras record in different ways; give focal_px")
    resized = long / tagged_long if tagged_short > 0 else 1
    film = _from_film_equivalent(metadata, short, long)
    for focal in (_calibrated(metadata) * resized, _from_sensor(metadata) * resized):
        # An editor that shrinks a photo often rewrites its size and leaves the sensor's tags as they were.
        if focal >= RANGES["focal_px"][0] and (not film or math.isclose(focal, film, rel_tol=0.1)):
            return focal
    if not film:
        raise NoScale("the photo's tags give no focal length in pixels; give focal_px")
    return film


def _calibrated(metadata: Metadata) -> float:
    """DJI writes its calibration as "date;fx,fy,cx,cy,..."."""
    with suppress(ValueError):
        fx, fy = map(float, metadata.xmp.get("DewarpData", "").rpartition(";")[2].split(",")[:2])
        return (fx + fy) / 2 if math.isfinite(fx + fy) else 0
    return 0


def _from_sensor(metadata: Metadata) -> float:
    unit_mm = MM_PER_UNIT.get(int(metadata.number("FocalPlaneResolutionUnit") or 2), math.inf)
    return (metadata.number("FocalLength") or 0) * (metadata.number("FocalPlaneXResolution") or 0) / unit_mm


def _from_film_equivalent(metadata: Metadata, short: int, long: int) -> float:
    """The equivalent refers to the whole sensor's diagonal; a 16:9 photo is as a rule cut from a 4:3 sensor."""
    if not 1.2 < long / short < 1.8:  # A square crop or a panorama.
        return 0
    diagonal = math.hypot(long, short if long / short < 1.55 else long * 3 / 4)
    return max(metadata.number("FocalLengthIn35mmFilm") or 0, 0) * diagonal / FILM_DIAGONAL_MM
