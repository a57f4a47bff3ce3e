"""Whether the other photo shows a crack's dark ridge, segment by segment, and how strongly."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from bridgeseg.changes.tiles import MAD_TO_SIGMA, Aligned, Mapping, TileFrame, align
from bridgeseg.measuring.shapes import array_of, distances_along, interpolated, normals_of
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Defect, Floats, Line

# Lengths are in tile pixels: the coarser photo's, or larger ones for a wide crack.
SEGMENT_PX = 24
SEGMENTS_PER_TILE = 3
CONTEXT_LENGTH_PX = 9 * SEGMENT_PX
TILE_PX, TILE_REACH_PX = 128, 5
CONTEXT_ZOOM, CONTEXT_PX, CONTEXT_REACH_PX = 3, 96, 12
MIN_CORRELATION = 0.2  # Unrelated tiles reach about 0.1.
CRACK_WIDTH_PX = 2.5  # A crack is reduced until it is no wider than this.
HALF_STRIP_PX = 26
BANK_PX = 5  # From a ridge's middle to where the wall beside it is read.
WALL_FROM_PX = 9  # From here on, a strip shows what chance gives on this wall.
SEARCH_PX = 2
SMOOTHING_PX = 0.7
BANK_WIDTH_PX = 3

# A ridge's depth is in units of the wall's own noise, or a share of what the own photo shows.
LEAST_NOISE = 1e-3
CLEAR = 3.0
VISIBLE = 2.2
PRESENT_SHARE = 0.4
PALE_SHARE = 0.6  # A pale ridge in its place may be the same crack, lit to its bottom.
POOLED_NEIGHBOURS = (1, 3, 8)  # On each side.
POOLING_POWER = 0.4  # Noise falls a little slower than with the root of their number: stains run along too.
MAX_CONTRAST_ALLOWED_FOR = 1.4
MIN_CONTRAST = 0.4  # Of the other photo's grain. Below it, that photo is too blurred or too flat to show a crack.
SAME_LIGHT = 0.65  # A correlation. Above it, a darker photo is only exposed otherwise.
MUCH_DARKER = 0.5  # In log brightness: so dark a band, edge or shade may hide a crack.

Finding = Literal["present", "absent", "unseen", "too coarse", "unclear"]


@dataclass(frozen=True, eq=False)
class Segment:
    """A short piece of a crack, in the pixels of the photo that lists it."""

    points: Floats
    finding: Finding
    there: Floats = field(default_factory=lambda: np.empty((0, 2)))  # The points in the other photo, if it shows them.
    darkness: tuple[float, float] = (0, 0)  # Its equivalent width in the own photo and the other, light allowed for.
    correlation: float = 0.0  # Of the grain close round it: low under another light, or where something covers it.

    @cached_property
    def length_px(self) -> float:
        return float(distances_along(self.points)[-1])


@dataclass(frozen=True)
class _Strip:
    """A segment before it is judged."""

    segment: Segment
    profiles: Floats  # (2, offsets): each photo's log brightness across it.
    noise: float  # Of a ridge's depth in the other photo.
    contrast: float
    placed: bool  # Its ground was recognised in the other photo.


def compare_line(
    defect: Defect, lines: Sequence[Line], own: Pixels, other: Pixels, mapping: Mapping, least_step_px: float
) -> list[list[Segment]]:
    """Look for parts of a sighting's centreline in the other photo, at `least_step_px` or coarser."""
    width_at, branches = _widths_of(defect), []
    for line in lines:
        branch = list[_Strip | Segment]()
        for context in _pieces(
            array_of(line), max(least_step_px, width_at(array_of(line)) / CRACK_WIDTH_PX) * CONTEXT_LENGTH_PX
        ):
            step_px = max(least_step_px, width_at(context) / CRACK_WIDTH_PX)
            frame = TileFrame(_middle(context), CONTEXT_ZOOM * step_px, CONTEXT_PX)
            coarse = align(own, other, mapping, frame, CONTEXT_REACH_PX, np.zeros(2))
            for piece in _pieces(context, step_px * SEGMENT_PX * SEGMENTS_PER_TILE):
                branch += _strips_of(piece, own, other, mapping, step_px, coarse)
        branches.append(branch)
    strips = [one for branch in branches for one in branch if isinstance(one, _Strip)]
    judged = iter([replace(strip.segment, finding=_finding(strips, at)) for at, strip in enumerate(strips)])
    return [[next(judged) if isinstance(one, _Strip) else one for one in branch] for branch in branches]


def _widths_of(defect: Defect) -> Callable[[Floats], float]:
    """Return a function that gives a sighting's median width along (N, 2) points of its centreline."""
    if len(defect.width_profile_px) < 2:
        return lambda points: defect.width_px or 0
    distances, widths = np.array(defect.width_profile_px).T
    longest = array_of(defect.centreline[0])
    places = interpolated(longest, distances_along(longest), distances)

    def width_at(points: Floats) -> float:
        near = ((places >= points.min(0) - 1) & (places <= points.max(0) + 1)).all(1)
        return float(np.median(widths[near])) if near.any() else defect.width_px or 0

    return width_at


def _strips_of(
    piece: Floats, own: Pixels, other: Pixels, mapping: Mapping, step_px: float, coarse: Aligned | None
) -> list[_Strip | Segment]:
    """Align one tile, and read both photos across each segment in it. What the other does not show is `unseen`."""
    parts = list(_pieces(piece, step_px * SEGMENT_PX))
    placed = coarse is not None and coarse.correlation >= MIN_CORRELATION
    frame, shift_px = TileFrame(_middle(piece), step_px, TILE_PX), coarse.shift_px if coarse and placed else np.zeros(2)
    fine = align(own, other, mapping, frame, TILE_REACH_PX if placed else CONTEXT_REACH_PX, shift_px)
    correlation = fine.correlation if fine else 0.0
    if fine and placed and correlation < MIN_CORRELATION:  # The grain tells nothing, so the wider view decides.
        fine = align(own, other, mapping, frame, 0, shift_px)
    if fine is None:
        return [Segment(part, "unseen") for part in parts]
    greys = [cv2.GaussianBlur(tile.log_grey(), (0, 0), SMOOTHING_PX) for tile in (fine.own, fine.other)]
    every = [_profiles(frame.to_tile(part), greys, fine.other.inside) for part in parts]
    seen = [profiles for profiles in every if profiles is not None]
    own_noise, other_noise = _noise(np.array(seen)) if seen else (0, 0)
    # The rim of a repair beside the crack is no noise: the own photo's wall says what the other's would give.
    noise = min(other_noise, own_noise * max(fine.contrast, 1))
    strips = list[_Strip | Segment]()
    for part, profiles in zip(parts, every, strict=True):
        if profiles is None:
            strips.append(Segment(part, "unseen"))
            continue
        # A flatter picture has a paler crack, but so has a merely softer one, which keeps its equivalent width.
        light = np.clip(fine.contrast, 1 / MAX_CONTRAST_ALLOWED_FOR, MAX_CONTRAST_ALLOWED_FOR) ** 0.5
        darkness = _equivalent_width(profiles[0]), _equivalent_width(profiles[1] / light)
        segment = Segment(part, "unclear", mapping(part + fine.shift_px), darkness, correlation)
        strips.append(_Strip(segment, profiles, noise, fine.contrast, placed or correlation >= MIN_CORRELATION))
    return strips


def _finding(strips: Sequence[_Strip], at: int) -> Finding:
    """Judge one segment by itself or, where the crack is too faint for that, together with its neighbours."""
    strip = strips[at]
    finding = _judge(strip)
    for reach in POOLED_NEIGHBOURS if strip.placed else ():
        pool = [one for one in strips[max(at - reach, 0) : at + reach + 1] if one.placed]
        if finding in ("too coarse", "unclear") and len(pool) > 1:
            noise = float(np.mean([one.noise for one in pool])) / len(pool) ** POOLING_POWER
            finding = _judge(replace(strip, profiles=np.mean([one.profiles for one in pool], 0), noise=noise))
    return finding


def _judge(strip: _Strip) -> Finding:
    """A ridge is absent only where its ground was recognised, and that photo would have shown it."""
    profiles, noise, contrast, placed = strip.profiles, strip.noise, strip.contrast, strip.placed
    own, other = (_near_middle(_depths(profile, both_banks=True)).max() for profile in profiles)
    expected = own * min(contrast, 1.0)
    if other >= max(PRESENT_SHARE * expected, VISIBLE * noise) and (placed or other >= CLEAR * noise):
        return "present"
    if not placed:
        return "unclear"
    if expected < CLEAR * noise or contrast < MIN_CONTRAST:
        return "too coarse"
    pale = _near_middle(_depths(-profiles[1], both_banks=True)).max() > max(CLEAR * noise, PALE_SHARE * expected)
    own_wall, other_wall = np.median(profiles, axis=1)
    in_dark_band = other_wall - profiles[1][HALF_STRIP_PX] > MUCH_DARKER
    # The shadow of a rim or a ledge comes and goes with the light.
    on_an_edge = np.ptp(profiles[1][HALF_STRIP_PX - BANK_PX : HALF_STRIP_PX + BANK_PX + 1]) > MUCH_DARKER
    other_light = abs(own_wall - other_wall) > MUCH_DARKER and strip.segment.correlation < SAME_LIGHT
    doubted = pale or in_dark_band or on_an_edge or other_light
    return "absent" if other < PRESENT_SHARE * expected and not doubted else "unclear"


def _profiles(points: Floats, greys: list[Floats], inside: np.ndarray) -> Floats | None:
    """Return (2, offsets): each tile's brightness across a segment, averaged along it. None if the other lacks it."""
    along = distances_along(points)
    stations = interpolated(points, along, np.linspace(0, along[-1], max(round(along[-1]), 2)))
    x, y = np.clip(stations, 0, len(inside) - 1).astype(int).T
    if not inside[y, x].all():
        return None
    offsets = np.arange(-HALF_STRIP_PX, HALF_STRIP_PX + 1)[:, None] * normals_of(points[-1] - points[0])
    places = (stations[:, None] + offsets - 0.5).astype(np.float32)
    return np.array(
        [cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).mean(0) for grey in greys]
    )


def _depths(profile: Floats, both_banks: bool = False) -> Floats:
    """Return how far each offset lies below its banks. With `both_banks` the lower counts, so an edge gives nothing."""
    padded = np.pad(profile, [(0, 0)] * (profile.ndim - 1) + [(BANK_PX, BANK_PX)], "edge")
    left, right = padded[..., : -2 * BANK_PX], padded[..., 2 * BANK_PX :]
    return (np.minimum(left, right) if both_banks else (left + right) / 2) - profile


def _near_middle(values: Floats) -> Floats:
    return values[HALF_STRIP_PX - SEARCH_PX : HALF_STRIP_PX + SEARCH_PX + 1]


def _noise(profiles: Floats) -> Floats:
    """Return each photo's spread of depths beside the crack, from (segments, 2, offsets)."""
    offsets = np.abs(np.arange(-HALF_STRIP_PX, HALF_STRIP_PX + 1))
    beside = _depths(profiles)[..., (offsets >= WALL_FROM_PX) & (offsets <= HALF_STRIP_PX - BANK_PX)]
    return MAD_TO_SIGMA * np.median(np.abs(beside), (0, 2)) + LEAST_NOISE


def _equivalent_width(profile: Floats) -> float:
    """Return the width of a black line that takes as much light. Blur spreads a crack, but leaves this as it is."""
    middle = HALF_STRIP_PX - SEARCH_PX + int(_near_middle(_depths(profile)).argmax())
    start, end = middle - BANK_PX, middle + BANK_PX + 1
    banks = np.concatenate([profile[start - BANK_WIDTH_PX : start], profile[end : end + BANK_WIDTH_PX]])
    return float((1 - np.exp(profile[start:end] - banks.mean())).sum())


def _pieces(line: Floats, length_px: float) -> Iterator[Floats]:
    """Cut a line into equal pieces no longer than this."""
    along = distances_along(line)
    cuts = np.linspace(0, along[-1], math.ceil(along[-1] / length_px - 1e-6) + 1)
    ends = interpolated(line, along, cuts)
    for at in range(len(cuts) - 1):
        yield np.vstack([ends[at], line[(along > cuts[at]) & (along < cuts[at + 1])], ends[at + 1]])


def _middle(line: Floats) -> Floats:
    return (line.min(0) + line.max(0)) / 2
