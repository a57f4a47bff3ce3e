"""Run one network over a photo: at its working scale, and reduced for lines too wide to recognise there."""

from dataclasses import dataclass

import cv2
import numpy as np

from bridgeseg.geometry import paint, regions_of
from bridgeseg.records import Rgb
from bridgeseg.segment.card import ModelCard
from bridgeseg.segment.judging import length_px
from bridgeseg.segment.scaling import ProbabilityMap, resized
from bridgeseg.segment.tiles import Mapper, Network, run_tiled

REDUCED_PASSES = 2
MIN_REDUCED_PX = 96
WIDE_LINE_PX = 5  # In a reduced pass. Thinner lines are left to the pass before, which outlines them better.
WIDTH_WINDOW_PX = 41  # A line's width is taken over this stretch, so that a chip does not make it wide.
SLENDERNESS = 8  # A wide stretch that is not this many times as long is a stain or a hole on a thin crack.


@dataclass(frozen=True)
class Model:
    card: ModelCard
    network: Network


def wide_lines(plane: ProbabilityMap) -> ProbabilityMap:
    """Return the plane with only the long stretches whose mean width, twice their area over perimeter, is wide."""
    inside = (plane > 127).view(np.uint8)
    rim = inside - cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    area, perimeter = (
        cv2.boxFilter(mask, cv2.CV_16S, (WIDTH_WINDOW_PX,) * 2, normalize=False) for mask in (inside, rim)
    )
    wide = regions_of("", (inside > 0) & (2 * area >= WIDE_LINE_PX * perimeter))
    lines = [each for each in wide if length_px(each.mask) ** 2 >= SLENDERNESS * np.count_nonzero(each.mask)]
    # With their soft edges, so that the outline stays smooth when it is enlarged.
    return plane * cv2.dilate(paint(lines, plane.shape).view(np.uint8), np.ones((3, 3), np.uint8))


def run_model(model: Model, rgb: Rgb, mapper: Mapper) -> dict[str, ProbabilityMap]:
    """Return each channel's probabilities at the model's working scale."""
    working = model.card.working
    view = resized(rgb, size := working.size_of(rgb.shape[1], rgb.shape[0]))
    planes = run_tiled(model.network, view, working.tile_px, working.overlap_px, mapper)
    if size[0] * size[1] <= working.mirror_px**2:
        mirrored = run_tiled(model.network, cv2.flip(view, 1), working.tile_px, working.overlap_px, mapper)
        for plane, other in zip(planes, mirrored, strict=True):
            cv2.addWeighted(plane, 0.5, cv2.flip(other, 1), 0.5, 0, plane)
    for _ in range(REDUCED_PASSES):
        if not working.wide_zoom or min(view.shape[:2]) * working.wide_zoom < MIN_REDUCED_PX:
            break
        view = resized(view, (round(view.shape[1] * working.wide_zoom), round(view.shape[0] * working.wide_zoom)))
        coarse = run_tiled(model.network, view, working.tile_px, working.overlap_px, mapper)
        for plane, lines in zip(planes, coarse, strict=True):
            if (wide := wide_lines(lines)).max() > 127:
                np.maximum(plane, resized(wide, size), out=plane)
    if model.card.exclusive:
        # A softmax gives a pixel to its likeliest class, so the others must not pass their thresholds there.
        planes[planes.argmax(0) != np.arange(len(planes))[:, None, None]] = 0
    return dict(zip(model.card.channels, planes, strict=True))
