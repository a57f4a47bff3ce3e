"""Run a whole-view network again round the small areas that it found in a large photo, to outline them closely."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import paint, regions_of
from bridgeseg.media.pixels import Pyramid
from bridgeseg.records import Box, Mapper, Mask, Rgb
from bridgeseg.segment.judging import judge
from bridgeseg.segment.passes import Model, run_model
from bridgeseg.segment.scaling import ProbabilityMap, refined, resized

MOST_CLOSE_UPS = 3
VIEW_PX = 336  # The side at which the network sees a close-up.
SURROUNDINGS = 2.0  # A close-up's side against its area's.
LEAST_GAIN, MOST_GAIN = 1.6, 5.0  # In detail, against the whole view.
REACH_PX = 6  # In the whole view: how far a close-up may move an outline outwards. It adds no areas of its own.
SHARE = 0.65  # The close-up's say, against the whole view's, which knows the context better.


@dataclass(frozen=True, eq=False)
class CloseUp:
    window: tuple[slice, slice]  # In the photo.
    planes: dict[str, ProbabilityMap]
    share: NDArray[np.float32]  # Its say, by place.

    def blend_into(self, whole: ProbabilityMap, label: str, rgb: Rgb, threshold: float) -> None:
        """Change a class's full-size plane in place."""
        own, part = refined(self.planes[label], Pyramid(rgb[self.window]), threshold), whole[self.window]
        share = cv2.resize(self.share, own.shape[::-1])
        part[:] = cv2.blendLinear(own, part, share, 1 - share)


def close_up(model: Model, rgb: Rgb, box: Box, found: Mask, mapper: Mapper) -> CloseUp:
    """`box` is a square in the whole view, and `found` the areas there."""
    left, top, right, bottom = (np.tile(np.divide(rgb.shape[1::-1], found.shape[::-1]), 2) * box).round().astype(int)
    window = np.s_[top:bottom, left:right]
    planes = run_model(model, Pyramid(resized(rgb[window], (VIEW_PX, VIEW_PX))), mapper)
    near = np.zeros((box[3] - box[1], box[2] - box[0]), np.float32)
    inner = np.s_[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]  # At its own edges a close-up sees too little.
    grown = cv2.dilate(found.view(np.uint8), np.ones((2 * REACH_PX + 1,) * 2, np.uint8))
    near[inner] = grown[box[1] : box[3], box[0] : box[2]][inner]
    return CloseUp(window, planes, SHARE * cv2.blur(near, (5, 5)))


def close_ups(model: Model, rgb: Rgb, planes: dict[str, ProbabilityMap], mapper: Mapper) -> list[CloseUp]:
    """Return close-ups of the largest areas that gain by one. `planes` are this model's, of the whole view."""
    rules = {label: rule for label, rule in model.card.rules.items() if rule.refine and label in planes}
    if not rules or model.card.working.view_px is None:
        return []
    found = np.any([planes[label] > 255 * rule.threshold for label, rule in rules.items()], 0)
    judged = (judge(label, planes[label], rule, planes.get(rule.needs or "")) for label, rule in rules.items())
    # Without its context a doubtful patch only looks more like a defect, so it gets no close-up.
    unseen = paint((region for regions in judged for region in regions if not region.doubtful), found.shape)
    least_px = max(VIEW_PX / MOST_GAIN, VIEW_PX * found.shape[1] / rgb.shape[1])
    taken = list[CloseUp]()
    for area in sorted(regions_of("", found), key=lambda area: -np.count_nonzero(area.mask)):
        if len(taken) == MOST_CLOSE_UPS:
            break
        side = math.ceil(max(least_px, SURROUNDINGS * max(area.mask.shape)))
        if side > min(VIEW_PX / LEAST_GAIN, *found.shape) or not (unseen & paint([area], found.shape)).any():
            continue
        middle = (np.array(area.box[:2]) + area.box[2:]) // 2
        x, y = np.clip(middle - side // 2, 0, np.array(found.shape[::-1]) - side).tolist()
        taken.append(close_up(model, rgb, (x, y, x + side, y + side), found, mapper))
        unseen[y : y + side, x : x + side] = False
    return taken
