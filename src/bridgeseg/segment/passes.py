"""Run one network over a photo: at its working scale, and reduced for lines too wide to recognise there."""

from dataclasses import dataclass

import cv2
import numpy as np

from bridgeseg.media.pixels import Pyramid
from bridgeseg.records import Mapper, Rgb
from bridgeseg.segment.card import ModelCard
from bridgeseg.segment.gaps import close_gaps
from bridgeseg.segment.scaling import ProbabilityMap, resized, view_of
from bridgeseg.segment.scouting import SCOUTING_ZOOM, run_along
from bridgeseg.segment.tiles import GRID_PX, Network, ProbabilityMaps, run_tiled
from bridgeseg.segment.wide_lines import wide_lines

REDUCED_PASSES = 2
MIN_REDUCED_PX = 96


@dataclass(frozen=True)
class Model:
    card: ModelCard
    network: Network


def at_working_scale(model: Model, photo: Pyramid, view: Rgb, mapper: Mapper) -> ProbabilityMaps:
    working, (height, width) = model.card.working, view.shape[:2]

    def whole(rgb: Rgb, overlap_px: int = working.overlap_px) -> ProbabilityMaps:
        return run_tiled(model.network, rgb, working.tile_px, overlap_px, mapper)

    glimpses = None
    if working.scout_px and min(height, width) * SCOUTING_ZOOM >= MIN_REDUCED_PX:
        glimpses = whole(view_of(photo, (int(width * SCOUTING_ZOOM), int(height * SCOUTING_ZOOM))), GRID_PX)
    if glimpses is not None and height * width > working.scout_px**2:
        planes = run_along(model.network, view, glimpses, mapper)
    else:
        planes = whole(view)
    if height * width <= working.mirror_px**2:
        for plane, mirrored in zip(planes, whole(cv2.flip(view, 1)), strict=True):
            cv2.addWeighted(plane, 0.5, cv2.flip(mirrored, 1), 0.5, 0, plane)
    if glimpses is not None:
        for plane, glimpse in zip(planes, glimpses, strict=True):
            close_gaps(plane, glimpse)
    return planes


def run_model(model: Model, photo: Pyramid, mapper: Mapper) -> dict[str, ProbabilityMap]:
    """Return each channel's probabilities at the model's working scale."""
    working = model.card.working
    view = view_of(photo, size := working.size_of(photo.shape[1], photo.shape[0]))
    planes = at_working_scale(model, photo, view, mapper)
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
