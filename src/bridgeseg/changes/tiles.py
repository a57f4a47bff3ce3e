"""The same small piece of ground from two photos, at one resolution, aligned to a fraction of a pixel."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bridgeseg.geometry.peaks import parabola_peak
from bridgeseg.media.gaps import HasGaps
from bridgeseg.media.pixels import Pixels, shrink, shrink_factor
from bridgeseg.records import Floats, Mask, Rgb

Mapping = Callable[[ArrayLike], Floats]  # From (..., 2) points of one photo to the other.

TEXTURE_SIGMAS_PX = (0.9, 4.0)  # The band of detail by which two tiles are matched.
TEXTURE_LIMIT = 2.0  # In units of its own spread: a crack or a bolt counts for little more than the grain round it.
BLACK_LEVEL = 8.0  # Keeps the logarithm of the darkest pixels from being mere noise.
MAD_TO_SIGMA = 1.4826  # From the median absolute deviation to the standard one, for normal noise.
_SPREAD_STRIDE = 3  # Every third pixel is enough to tell a texture's spread.
_LEAST_SPREAD, _LEAST_ENERGY = 1e-4, 1e-6
_MOST_SAMPLED_STEP = 1.2  # Pixels. Any coarser tile is averaged, since sampling would alias a hairline away.
MIN_INSIDE = 0.3  # Of a tile, that both photos must show.


@runtime_checkable
class Noisy(Protocol):
    """Pixels whose finest detail, up to some grey levels, is made by compression and not by the ground."""

    noise_levels: float


@dataclass(frozen=True)
class TileFrame:
    """A square of tile pixels, each `step_px` of a photo's pixels wide, round a point of that photo."""

    centre: Floats
    step_px: float
    side: int

    def to_photo(self, points: ArrayLike) -> Floats:
        return self.centre + (np.asarray(points) - self.side / 2) * self.step_px

    def to_tile(self, points: ArrayLike) -> Floats:
        return (np.asarray(points) - self.centre) / self.step_px + self.side / 2

    def grown(self, margin: int) -> "TileFrame":
        return TileFrame(self.centre, self.step_px, self.side + 2 * margin)


@dataclass(frozen=True)
class Tile:
    rgb: Rgb
    inside: Mask  # Where the photo has pixels.
    noise_levels: float = 0.0  # Detail of fewer grey levels than this is no grain.

    def cut_to(self, side: int, corner: Floats) -> "Tile":
        """Return the square whose top left corner is at a fractional place in this one."""
        shift = np.array([[1, 0, -corner[0]], [0, 1, -corner[1]]], np.float64)
        rgb = cv2.warpAffine(self.rgb, shift, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.warpAffine(self.inside.view(np.uint8), shift, (side, side), flags=cv2.INTER_NEAREST) > 0
        return Tile(rgb, inside, self.noise_levels)

    def log_grey(self) -> Floats:
        """Brightness on a scale where shade and exposure only add a constant."""
        return np.log(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) + BLACK_LEVEL)

    def texture(self) -> tuple[Floats, float]:
        """Return the fine detail, limited and in units of its spread; and that spread."""
        fine, coarse = (cv2.GaussianBlur(self.log_grey(), (0, 0), sigma) for sigma in TEXTURE_SIGMAS_PX)
        detail = fine - coarse
        sparse = (slice(None, None, _SPREAD_STRIDE),) * 2
        known = detail[sparse][self.inside[sparse]]
        spread = float(np.median(np.abs(known))) * MAD_TO_SIGMA + _LEAST_SPREAD if known.size else 1.0
        spread = max(spread, self.noise_levels / math.exp(coarse.mean()))
        return np.clip(detail / spread, -TEXTURE_LIMIT, TEXTURE_LIMIT) * self.inside, spread


@dataclass(frozen=True)
class Aligned:
    """Two tiles of one frame."""

    frame: TileFrame
    own: Tile
    other: Tile
    shift_px: Floats  # In the own photo: added to a point before it is mapped, it meets the same ground.
    correlation: float  # Of their textures.
    contrast: float  # The other tile's texture over the own one's.


def cut(pixels: Pixels, frame: TileFrame, mapping: Mapping | None = None) -> Tile:
    """Return a frame's pixels from the photo that it lies in or, through `mapping`, from another."""
    side = frame.side
    square = np.array([(0, 0), (side, 0), (side, side), (0, side)], np.float32)
    corners = frame.to_photo(square) if mapping is None else mapping(frame.to_photo(square))
    size = np.array(pixels.shape[1::-1])
    nothing = Tile(np.zeros((side, side, 3), np.uint8), np.zeros((side, side), bool))
    if not np.isfinite(corners).all() or not cv2.isContourConvex(corners.astype(np.float32)):
        return nothing
    step = math.sqrt(cv2.contourArea(corners.astype(np.float32))) / side
    low, high = (
        np.clip(end, 0, size).astype(int) for end in (corners.min(0) - 2 * step, corners.max(0) + 2 * step + 1)
    )
    if (high - low).min() < max(2 * step, 2):
        return nothing
    factor = shrink_factor(step, 2)
    window = shrink(pixels, (*low.tolist(), *high.tolist()), factor)
    covered = np.array(window.shape[1::-1]) * factor
    if step > _MOST_SAMPLED_STEP * factor:
        reduced = np.maximum(np.round(covered / step), 1).astype(int)
        window = cv2.resize(window, tuple(reduced.tolist()), interpolation=cv2.INTER_AREA)
    in_window = (corners - low) * window.shape[1::-1] / covered
    homography = cv2.getPerspectiveTransform((in_window - 0.5).astype(np.float32), square - 0.5)
    rgb = cv2.warpPerspective(window, homography, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    shown = np.ones(window.shape[:2], np.uint8)
    if isinstance(pixels, HasGaps) and (valid := pixels.valid((*low.tolist(), *high.tolist()))) is not None:
        shown = cv2.resize(valid.view(np.uint8), window.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    inside = cv2.warpPerspective(shown, homography, (side, side), flags=cv2.INTER_NEAREST)
    return Tile(rgb, inside > 0, pixels.noise_levels if isinstance(pixels, Noisy) else 0.0)


def align(
    own: Pixels, other: Pixels, mapping: Mapping, frame: TileFrame, reach: int, shift_px: Floats
) -> Aligned | None:
    """Find a frame's ground in the other photo, within `reach` tile pixels of where `mapping` and a shift put it.

    Returns None where the other photo shows too little of it.
    """
    wide = cut(other, frame.grown(reach), lambda points: mapping(np.add(points, shift_px)))
    if not wide.inside.any():
        return None
    tile = cut(own, frame)
    (texture, spread), (around, other_spread) = tile.texture(), wide.texture()
    scores = cv2.matchTemplate(around, texture, cv2.TM_CCORR)
    corner = _peak(scores)
    found = wide.cut_to(frame.side, corner)
    both = tile.inside & found.inside
    if both.sum() < MIN_INSIDE * tile.inside.sum() or not both.any():
        return None
    x, y = np.round(corner).astype(int)
    energies = [np.square(part[both]).sum() for part in (texture, around[y : y + frame.side, x : x + frame.side])]
    correlation = float(scores.max() / (math.sqrt(energies[0] * energies[1]) + _LEAST_ENERGY))
    return Aligned(frame, tile, found, shift_px + (corner - reach) * frame.step_px, correlation, other_spread / spread)


def _peak(scores: Floats) -> Floats:
    """Return the (x, y) of the highest score, refined by a parabola along each axis."""
    y, x = np.unravel_index(scores.argmax(), scores.shape)
    place = np.array([x, y], float)
    for axis, line, at in (0, scores[y], x), (1, scores[:, x], y):
        if 0 < at < len(line) - 1 and line[at - 1] - 2 * line[at] + line[at + 1] < 0:
            place[axis] += parabola_peak(*line[at - 1 : at + 2])
    return place
