"""How much of an area defect looks otherwise in the other photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bridgeseg.changes.tiles import BLACK_LEVEL, Aligned, Mapping, TileFrame, align
from bridgeseg.geometry import fill, paint
from bridgeseg.measuring.shapes import array_of
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Defect, Floats, Mask, Polygon

TILE_PX, REACH_PX = 256, 16
FRAMING = 1.7  # The tile's side over the defect's.
MIN_CORRELATION = 0.12  # Unrelated tiles of this size reach about 0.05.
MIN_AREA_PX = 60  # In the coarser photo.
MIN_CONTRAST = 0.4
RIM_PX = 4  # Round an outline: neither the defect nor its surroundings.
COLOUR_SIGMA_PX, GRAIN_WINDOW_PX = 2.5, 15
# A pixel has changed where its colour differs by more than the light explains, and its grain is not the same.
COLOUR_SPREADS, MIN_COLOUR_STEP = 3.0, 0.08  # In log brightness.
SAME_GRAIN, OTHER_GRAIN = 0.45, 0.1  # Local correlations.
_MID_GREY, _LEVELS_PER_SPREAD = 128, 60  # Optical flow takes bytes.
_WALL_STRIDE = 7  # Every seventh pixel is enough to fit a plane.
_LEAST_ENERGY = 1e-6
_FAR_PX = 1e6  # Where a point beyond the horizon is put.


@dataclass(frozen=True)
class AreaComparison:
    """One area sighting beside the other photo. Areas are in the pixels of the photo that lists it."""

    seen_share: float
    doubt: str = ""  # "unseen", "too coarse" or "unclear", where nothing can be said.
    area_px: float = 0.0  # What both photos show of it.
    changed_px: float = 0.0  # Of that.
    beyond_px: float = 0.0  # What has changed, of the part outside the other inspection's outlines.
    shares: tuple[float, ...] = ()  # For each of those outlines: what the two share, of the smaller.
    rims: tuple[Floats, ...] = ()  # Of what has changed beyond them.


def compare_area(
    defect: Defect,
    own: Pixels,
    other: Pixels,
    mapping: Mapping,
    back: Mapping,
    least_step_px: float,
    theirs: Sequence[Defect],
) -> AreaComparison:
    """Compare a sighting with the other photo, whose sightings of its class are `theirs`; `back` maps from there."""
    left, top, right, bottom = defect.box
    step_px = max(least_step_px, FRAMING * max(right - left, bottom - top) / TILE_PX)
    frame = TileFrame(np.array([left + right, top + bottom]) / 2, step_px, TILE_PX)
    aligned = align(own, other, mapping, frame, REACH_PX, np.zeros(2))
    mask = _mask(defect.outline, frame.to_tile)
    if aligned is None or not (seen := mask & aligned.other.inside).any():
        return AreaComparison(0.0, "unseen" if mask.any() else "too coarse")
    outlines = [_mask(one.outline, lambda points: frame.to_tile(back(points) - aligned.shift_px)) for one in theirs]
    outlines = [outline & aligned.own.inside for outline in outlines]
    shares = tuple(float((seen & outline).sum() / max(min(seen.sum(), outline.sum()), 1)) for outline in outlines)
    seen_share = float(seen.sum() / mask.sum())
    if seen.sum() < MIN_AREA_PX or aligned.contrast < MIN_CONTRAST:
        return AreaComparison(seen_share, "too coarse", shares=shares)
    outlined = np.any([np.zeros_like(mask), *outlines], 0)
    known = _grown(outlined)
    wall = aligned.own.inside & aligned.other.inside & ~_grown(mask) & ~known
    if aligned.correlation < MIN_CORRELATION or wall.sum() < MIN_AREA_PX:
        return AreaComparison(seen_share, "unclear", shares=shares)
    changed = _changed(aligned, wall) & seen
    beyond = _beyond(changed & ~outlined, known).view(np.uint8)
    rings = cv2.findContours(beyond, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    rims = tuple(frame.to_photo(np.vstack([ring, ring[:1]])[:, 0] + 0.5) for ring in rings)
    area, changed_px, beyond_px = (float(np.count_nonzero(part)) * step_px**2 for part in (seen, changed, beyond))
    return AreaComparison(seen_share, "", area, changed_px, beyond_px, shares, rims)


def _beyond(changed: Mask, known: Mask) -> Mask:
    """Return the parts of `changed` that clearly reach past the slack round known outlines, each of them whole."""
    clear = cv2.morphologyEx((changed & ~known).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
    parts = cv2.connectedComponents(changed.view(np.uint8))[1]
    return np.isin(parts, parts[clear])


def _changed(aligned: Aligned, wall: Mask) -> Mask:
    """Return where two tiles differ by more than they do on the sound wall, once relief and light are allowed for."""
    own, other = aligned.own, aligned.other
    textures = [tile.texture()[0] for tile in (own, other)]
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(
        *(np.uint8(_MID_GREY + _LEVELS_PER_SPREAD * texture) for texture in textures), None
    )
    places = np.dstack(np.meshgrid(*[np.arange(TILE_PX, dtype=np.float32)] * 2)) + np.clip(
        flow, -2 * RIM_PX, 2 * RIM_PX
    )

    def moved(picture: np.ndarray) -> np.ndarray:
        return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def mean(values: Floats) -> Floats:
        return cv2.blur(values, (GRAIN_WINDOW_PX, GRAIN_WINDOW_PX))

    first, second = textures[0], moved(textures[1])
    grain = mean(first * second) / np.sqrt(mean(first * first) * mean(second * second) + _LEAST_ENERGY)
    colours = [
        cv2.GaussianBlur(np.log(rgb + np.float32(BLACK_LEVEL)), (0, 0), COLOUR_SIGMA_PX)
        for rgb in (own.rgb, moved(other.rgb))
    ]
    step = np.abs(_without_light(colours[0] - colours[1], wall)).max(2)
    least_step = max(COLOUR_SPREADS * float(np.median(step[wall])), MIN_COLOUR_STEP)
    other_colour, much_other_colour = step > least_step, step > 2 * least_step
    other_grain = (grain < OTHER_GRAIN) & (np.median(grain[wall]) > SAME_GRAIN)
    return much_other_colour | (other_colour & (grain < SAME_GRAIN)) | other_grain


def _without_light(difference: Floats, wall: Mask) -> Floats:
    """Take from a difference of log colours the plane that fits it on the wall: exposure, white balance and shading."""
    y, x = np.indices(wall.shape, np.float32) / len(wall)
    terms = np.dstack([np.ones_like(x), x, y])
    weights = np.linalg.lstsq(terms[wall][::_WALL_STRIDE], difference[wall][::_WALL_STRIDE], rcond=None)[0]
    return difference - terms @ weights


def _mask(outline: Sequence[Polygon], to_tile: Mapping) -> Mask:
    polygons = [
        [np.clip(np.nan_to_num(to_tile(array_of(ring))), -_FAR_PX, _FAR_PX) for ring in polygon] for polygon in outline
    ]
    return paint([fill(polygons, (TILE_PX, TILE_PX))], (TILE_PX, TILE_PX))


def _grown(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * RIM_PX + 1,) * 2)) > 0
