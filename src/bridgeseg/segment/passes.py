"""Run one network over a photo: at its working scale, and reduced for lines too wide to recognise there."""

from dataclasses import dataclass

import cv2
import numpy as np

from bridgeseg.media.pixels import Pyramid
from bridgeseg.records import Mapper
from bridgeseg.segment.card import ModelCard
from bridgeseg.segment.scaling import ProbabilityMap, resized, view_of
from bridgeseg.segment.scouting import SCOUTING_ZOOM, run_along
from bridgeseg.segment.tiles import GRID_PX, Network, run_tiled
from bridgeseg.segment.wide_lines import wide_lines

REDUCED_PASSES = 2
MIN_REDUCED_PX = 96


@dataclass(frozen=True)
class Model:
    card: ModelCard
    network: Network


def run_model(model: Model, photo: Pyramid, mapper: Mapper) -> dict[str, ProbabilityMap]:
    """Return each channel's probabilities at the model's working scale."""
    working = model.card.working
    view = view_of(photo, size := working.size_of(photo.shape[1], photo.shape[0]))
    if working.scout_px and size[0] * size[1] > working.scout_px**2:
        half = view_of(photo, (max(int(SCOUTING_ZOOM * size[0]), 1), max(int(SCOUTING_ZOOM * size[1]), 1)))
        glimpses = run_tiled(model.network, half, working.tile_px, GRID_PX, mapper)
        planes = run_along(model.network, view, glimpses, mapper)
    else:
        planes = run_tiled(model.network, view, working.tile_px, working.overlap_px, mapper)
    if size[0] * size[1] <= working.mirror_px**2:
        mirrored = run_tiled(model.network, cv2.flip(view, 1), working.tile_px, working.overlap_px, mapper)
        for plane, other in zip(planes, mirrored, strict=True):
            cv2.addWeighted(plane, 0.5, cv2.flip(other, 1), 0.5, 0, plane)
    for _ in range(REDUCED_PASSES):
        if not working.wide_zoom or min(view.shape[:2]) * working.wide_zoom < MIN_REDUCED_PX:
            break
        view = view_of(photo, (round(view.shape[1] * working.wide_zoom), round(view.shape[0] * working.wide_zoom)))
        coarse = run_tiled(model.network, view, working.tile_px, working.overlap_px, mapper)
        for plane, lines in zip(planes, coarse, strict=True):
            if (wide := wide_lines(lines, view)) is not None:
                np.maximum(plane, resized(wide, size), out=plane)
    if model.card.exclusive:
        # A softmax gives a pixel to its likeliest class, so the others must not pass their thresholds there.
        planes[planes.argmax(0) != np.arange(len(planes))[:, None, None]] = 0
    return dict(zip(model.card.channels, planes, strict=True))
