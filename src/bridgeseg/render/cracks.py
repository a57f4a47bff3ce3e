"""Cracks of known geometry: their paths, and how they darken a surface."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from bridgeseg.records import Mask
from bridgeseg.render.noise import Field, Path, blur, clouds, field, log_uniform, walk, wave

MIN_LABEL_PX = 2.2  # A thinner mask would fall apart into dots.


@dataclass(frozen=True, eq=False)
class Crack:
    """One branch: its centreline, a point about every pixel, and its width at each point."""

    points: Path
    widths_px: NDArray[np.float64]

    @property
    def length_px(self) -> float:
        return float(np.hypot(*np.diff(self.points, axis=0).T).sum())


def wander(rng: Generator, start: Path, heading: float, count: int, grain_px: float, roughness: float) -> Path:
    """Return a path that keeps its general heading and is jagged at every scale from `grain_px` up."""
    points = walk(start, heading + rng.uniform(0.05, 0.4) * wave(rng, count, rng.uniform(80, 300)))
    across = np.array([-np.sin(heading), np.cos(heading)])
    for octave in range(4):
        size = grain_px * 2.5**octave
        offsets = wave(rng, count, size) * size * roughness * 0.72**octave
        points += (offsets - offsets[0])[:, None] * across
    return points


def random_cracks(rng: Generator, shape: tuple[int, ...], width_px: float) -> list[Crack]:
    """Return one crack of about this width through the middle part of the picture, then its branches."""
    count = int(np.hypot(shape[0], shape[1]) * rng.uniform(0.35, 1.4))
    grain_px = log_uniform(rng, 2.5, 9) + width_px * rng.uniform(0.4, 1.2)
    roughness, heading = rng.uniform(0.1, 0.34), rng.uniform(0, 2 * np.pi)
    points = wander(rng, np.zeros(2), heading, count, grain_px, roughness)
    points += rng.uniform(0.2, 0.8, 2) * shape[1::-1] - points[count // 2]
    variation = rng.uniform(0.1, 0.4)

    def widths(count: int, width_px: float) -> NDArray[np.float64]:
        taper = np.clip(np.linspace(rng.uniform(2, 8), 0, count), 0, 1)
        swell = np.exp(variation * (0.7 * wave(rng, count, grain_px * 1.5) + 0.7 * wave(rng, count, 70 + grain_px)))
        return np.maximum(width_px * swell * taper, min(width_px, 1.0) * 0.6)

    cracks = [Crack(points, widths(count, width_px))]
    for _ in range(rng.poisson(0.9)):
        turn = rng.choice([-1, 1]) * rng.uniform(0.3, 1.6) + rng.choice([0, np.pi])
        steps = max(20, int(count * rng.uniform(0.1, 0.6)))
        branch = wander(rng, points[rng.integers(count)], heading + turn, steps, grain_px, roughness)
        cracks.append(Crack(branch, widths(steps, max(min(width_px, 0.8), width_px * rng.uniform(0.25, 0.9)))))
    return cracks


def coverage(cracks: list[Crack], shape: tuple[int, ...], ragged: Field | None = None) -> tuple[Field, Mask]:
    """Return the share of each pixel that the cracks cover, and their mask. `ragged` varies the width by place."""
    covered, mask = np.zeros(shape[:2], np.float32), np.zeros(shape[:2], bool)
    for crack in cracks:
        near = np.zeros(shape[:2], np.uint8)
        cv2.polylines(near, [crack.points.astype(np.int32)], False, 1, int(crack.widths_px.max() * 1.5) + 5)
        y, x = np.nonzero(near)
        known = np.arange(len(crack.points))
        between = np.linspace(0, known[-1], len(known) * 6)
        dense = np.stack([np.interp(between, known, axis) for axis in crack.points.T], 1)
        distance, nearest = KDTree(dense).query(np.stack([x, y], 1) + 0.5)
        half = np.interp(between[nearest], known, crack.widths_px) / 2 * (1 if ragged is None else ragged[y, x])
        # The overlap of a strip with a pixel, across the strip: it sums to the width however thin the crack is.
        share = np.clip(distance + half, -0.5, 0.5) - np.clip(distance - half, -0.5, 0.5)
        covered[y, x] = np.maximum(covered[y, x], share)
        mask[y, x] |= distance <= np.maximum(half, MIN_LABEL_PX / 2)
    return covered, mask


def weather(rng: Generator, picture: Field, mask: Mask, width_px: float) -> None:
    """Give a crack's banks a damp, dirty or pale band."""
    band = blur(mask.astype(np.float32), width_px * 0.5 + log_uniform(rng, 1.5, 10))
    band *= np.clip(1 + 0.6 * field(rng, mask.shape, rng.uniform(6, 50)), 0, 2) / max(float(band.max()), 1e-3)
    strength = rng.uniform(-0.3, 0.3) * (1 + rng.normal(0, 0.15, 3))
    picture *= 1 + np.minimum(band * 1.5, 1)[..., None] * strength.astype(np.float32)


def draw_cracks(rng: Generator, picture: Field, cracks: list[Crack], depth: float) -> Mask:
    """Darken `picture` in place by up to the share `depth`, unevenly, as real cracks do; return their mask."""
    shape, width_px = picture.shape, float(np.median(cracks[0].widths_px))
    ragged = np.clip(1 + rng.uniform(0.08, 0.3) * clouds(rng, shape, 3 + width_px, 0.7), 0.5, 1.45)
    covered, mask = coverage(cracks, shape, ragged)
    if rng.random() < 0.4:
        weather(rng, picture, mask, width_px)
    if rng.random() < 0.45:
        # Light from one side catches one lip.
        angle, reach = rng.uniform(0, 2 * np.pi), 1 + width_px * rng.uniform(0.15, 0.4)
        shift = np.array([[1, 0, reach * np.cos(angle)], [0, 1, reach * np.sin(angle)]])
        lip = np.maximum(cv2.warpAffine(covered, shift, shape[1::-1]) - covered, 0)
        picture *= 1 + lip[..., None] * (depth * rng.uniform(0.1, 0.45))
    # A hairline is beaded and fades in and out; a wide gap is dark throughout, with some debris.
    patchy = rng.uniform(0.1, 0.45) / (1 + width_px / 12)
    filled = patchy * (clouds(rng, shape, 3 + width_px, 0.8) + 0.8 * field(rng, shape, rng.uniform(10, 60)))
    darkness = covered * np.clip(depth * (1 + filled), 0.15 * depth, 0.97)
    tint = np.clip(1 + rng.normal(0, 0.07, 3), 0.8, 1.03).astype(np.float32)
    picture *= 1 - darkness[..., None] * tint
    return mask
