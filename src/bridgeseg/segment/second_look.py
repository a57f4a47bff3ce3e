"""A second look at each crack candidate, with wider context, and the confidence that it is a crack.

The first network sees about 150 px, in which a formwork line, a pen stroke and a crack can look alike. Here DINOv2
sees the photo in windows of up to 1,000 px, and gives its opinion of each patch that a candidate crosses. It is given
only those patches and their neighbours, which tell nearly as much as the whole window and cost a quarter.
"""

import hashlib
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from bridgeseg.errors import InputError
from bridgeseg.media.pixels import Pyramid
from bridgeseg.records import Mapper, Region, Rgb
from bridgeseg.segment.card import METADATA_KEY, DetectionRule
from bridgeseg.segment.judging import (
    families,
    length_px,
    linked,
    merged,
    pixels_of,
    region_of,
)
from bridgeseg.segment.runtime import SHIPPED_FOLDER, open_session
from bridgeseg.segment.scaling import ProbabilityMap, view_of
from bridgeseg.segment.straightness import Course, running_on

LOOK_FILE, ENCODER_FILE = "second-look.onnx", "area.onnx"  # The first holds a graph that reads the second's weights.
WINDOW_PX, PATCHES = 224, 16  # What the network takes, and the patches along its side.
TRIAL_FEED: dict[str, np.ndarray] = {
    "photo": np.zeros((1, WINDOW_PX, WINDOW_PX, 3), np.uint8),
    "patches": np.arange(PATCHES, dtype=np.int64),
}
WINDOW_SHARE, MAX_WINDOW_PX = 0.33, 1000  # A window's side in the photo, against the photo's, and at most.
STRETCH_PATCHES = 2.0  # Opinions along a candidate are smoothed by a Gaussian of this spread.
LEAST_STRETCH_PATCHES = 3.0  # A shorter stretch is not judged apart from its candidate.
LIKELY = 0.4  # From this confidence a stretch joins a listed crack...
JOIN = 2.4  # ...that lies within this many times the rule's `link_px`.
STRAIGHT, CROOKED = 0.005, 0.1  # Beyond these, a stretch's shape says no more.
LEAST_RUNNING_ON = 0.2  # Keeps its logarithm finite on a blank wall.
SAMPLED_PIXELS = 2000
OPENING = threading.Lock()  # Photos on several threads must not each open a copy.

Opinions = NDArray[np.float32]  # (rows, columns, ...): one for each patch of the photo; NaN where it was not looked at.
# A window and the numbers of some of its patches, to their opinions: about 1 for a crack, -1 for any other line.
Looker = Callable[[Rgb, NDArray[np.int64]], NDArray[np.float32]]


@dataclass(frozen=True)
class LookCard:
    """How opinions become a confidence: a logistic regression, fitted on sets that the opinions were not fitted on."""

    weights: dict[str, float]  # One for each term of `evidence`.
    intercept: float
    cut: float  # A stretch whose opinion is below this is judged apart from the rest of its candidate.
    encoder_sha256: str = ""
    training_data: tuple[str, ...] = ()
    format_version: int = 1

    def confidence(self, terms: dict[str, float]) -> float:
        log_odds = self.intercept + sum(terms[name] * weight for name, weight in self.weights.items())
        return round(0.5 + 0.5 * math.tanh(log_odds / 2), 3)


@dataclass(frozen=True)
class SecondLook:
    card: LookCard
    looker: Looker


@dataclass(frozen=True, eq=False)
class PhotoEvidence:
    """What is known of a photo when its candidates are judged."""

    plane: ProbabilityMap
    opinions: Opinions
    grey: NDArray[np.uint8]  # Of `wide_view`.
    growth: float  # Of the rule's sizes.


def looker_of(session: InferenceSession) -> Looker:
    return lambda window, patches: session.run(None, {"photo": window[None], "patches": patches})[0]


def shipped_look() -> SecondLook:
    with OPENING:
        return opened_look()


@cache
def opened_look() -> SecondLook:
    path, encoder = SHIPPED_FOLDER / LOOK_FILE, (SHIPPED_FOLDER / ENCODER_FILE).read_bytes()
    session = open_session(path.read_bytes(), path, {ENCODER_FILE: encoder}, TRIAL_FEED)
    card = msgspec.json.decode(session.get_modelmeta().custom_metadata_map[METADATA_KEY], type=LookCard)
    if card.encoder_sha256 != hashlib.sha256(encoder).hexdigest():
        raise InputError(f"{path}: made for another {ENCODER_FILE}. Install bridgeseg again.")
    return SecondLook(card, looker_of(session))


def window_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the (columns, rows) of windows. They depend on the photo's size alone, so a mirrored copy has the same."""
    side_px = min(max(WINDOW_SHARE * math.sqrt(shape[0] * shape[1]), WINDOW_PX), MAX_WINDOW_PX)
    return max(1, round(shape[1] / side_px)), max(1, round(shape[0] / side_px))


def places_of(pixels: NDArray[np.int32], shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Return where pixels (x, y) lie on the grid of patches, as (x, y) in patches from the photo's corner."""
    return (pixels + 0.5) * np.array(window_grid(shape)) * PATCHES / shape[1::-1]


def wide_view(photo: Pyramid) -> Rgb:
    """Return the photo at the size at which it divides into windows."""
    columns, rows = window_grid(photo.shape)
    return view_of(photo, (columns * WINDOW_PX, rows * WINDOW_PX))


def opinions_on(
    view: Rgb, shape: tuple[int, ...], candidates: Sequence[Region], looker: Looker, mapper: Mapper = map
) -> Opinions:
    """Look through every window that holds a candidate, in the wide view of a photo of `shape`. One at least must."""
    columns, rows = window_grid(shape)
    crossed = np.zeros((rows * PATCHES, columns * PATCHES), np.uint8)
    for candidate in candidates:
        x, y = places_of(pixels_of(candidate), shape).astype(int).T
        crossed[y, x] = 1
    by_window = crossed.reshape(rows, PATCHES, columns, PATCHES).swapaxes(1, 2)
    windows = view.reshape(rows, WINDOW_PX, columns, WINDOW_PX, 3)

    def look(window: tuple[int, int]) -> Opinions:
        patches = np.flatnonzero(cv2.dilate(by_window[window], np.ones((3, 3), np.uint8)))
        seen = looker(windows[window[0], :, window[1]].copy(), patches)
        own = np.full((PATCHES**2, *seen.shape[1:]), np.nan, np.float32)
        own[patches] = seen
        return own.reshape(PATCHES, PATCHES, *seen.shape[1:])

    wanted = by_window.any((2, 3))
    looks = np.stack(list(mapper(look, zip(*np.nonzero(wanted), strict=True))))
    opinions = np.full((rows, columns, *looks.shape[1:]), np.nan, np.float32)
    opinions[wanted] = looks
    return opinions.swapaxes(1, 2).reshape(*crossed.shape, *looks.shape[3:])


def under(values: Opinions, pixels: NDArray[np.int32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    x, y = places_of(pixels, shape).astype(int).T
    return values[y, x]


def stretches(
    candidate: Region, opinions: Opinions, shape: tuple[int, ...], cut: float, link_px: float
) -> list[Region]:
    """Cut a candidate where it stops looking like a crack: a crack often runs into a formwork line."""
    pixels = pixels_of(candidate)
    x, y = places_of(pixels, shape).astype(int).T
    on_it = np.zeros(opinions.shape, np.float32)
    on_it[y, x] = 1
    total, weight = (cv2.GaussianBlur(each, (0, 0), STRETCH_PATCHES) for each in (np.where(on_it, opinions, 0), on_it))
    unlike = total[y, x] < cut * weight[y, x]
    if unlike.all() or not unlike.any():
        return [candidate]
    least_px = LEAST_STRETCH_PATCHES * shape[1] / opinions.shape[1]
    apart = linked([region_of(candidate.label, pixels[unlike])], link_px)
    apart = [stretch for stretch in apart if math.hypot(*stretch.mask.shape) >= least_px]
    rest = candidate.mask.copy()
    for stretch in apart:
        x, y = (pixels_of(stretch) - candidate.box[:2]).T
        rest[y, x] = False
    return [*linked([replace(candidate, mask=rest)], link_px), *apart]


def evidence(stretch: Region, whole: Region, seen: PhotoEvidence) -> dict[str, float]:
    """Return what speaks for a stretch of a whole candidate being a crack."""
    pixels, shape = pixels_of(stretch), seen.plane.shape
    mean = float(seen.plane[pixels[:, 1], pixels[:, 0]].mean())
    course = Course.of((sampled(pixels) + 0.5) * seen.grey.shape[::-1] / shape[::-1])
    own, of_whole = (under(seen.opinions, sampled(each), shape).mean() for each in (pixels, pixels_of(whole)))
    return {
        "opinion": float(own + of_whole) / 2,  # A real crack does not end where it runs through a stain.
        "probability": math.log(mean / (256 - mean)),
        "length": math.log(max(length_px(stretch.mask), 1) / seen.growth),
        "crookedness": math.log(min(max(course.straying(), STRAIGHT), CROOKED)),
        "running on": float(np.log(np.add(running_on(course, seen.grey), LEAST_RUNNING_ON)).mean()),
    }


def sampled(pixels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return enough of a line's pixels for a mean."""
    return pixels[:: (len(pixels) // SAMPLED_PIXELS) | 1]


def looked_again(
    candidates: Sequence[Region], seen: PhotoEvidence, card: LookCard, rule: DetectionRule
) -> list[Region]:
    """Return the candidates' stretches with their confidences.

    A likely stretch that goes on from a listed crack is part of it, so that a faint place neither splits a crack in
    one photo and not the next, nor costs its length.
    """
    link_px = rule.link_px * seen.growth
    parts = [
        replace(stretch, confidence=card.confidence(evidence(stretch, whole, seen)))
        for whole in candidates
        for stretch in stretches(whole, seen.opinions, seen.plane.shape, card.cut, link_px)
    ]
    likely = min(LIKELY, rule.min_confidence)
    rated = [part for part in parts if (part.confidence or 0) < likely]
    for group in families([part for part in parts if (part.confidence or 0) >= likely], JOIN * link_px):
        rated += [merged(group)] if any((part.confidence or 0) >= rule.min_confidence for part in group) else group
    return rated
