"""Aligned before-and-after pictures of one change."""

from collections.abc import Sequence

import cv2
import numpy as np

from bridgeseg.changes.evidence import ViewPair
from bridgeseg.changes.tiles import TileFrame, align, cut
from bridgeseg.changes.visits import Visit
from bridgeseg.mapping import UNSEEN
from bridgeseg.records import Floats
from bridgeseg.store.pictures import encode_jpeg

SIDE_PX, REACH_PX = 480, 12
FRAMING, LEAST_STEP_PX = 1.3, 0.5
MARK_COLOUR = (255, 0, 255)
MARK_CLEARANCE_PX = 7  # A mark goes round a stretch, so that it hides nothing of it.


def draw_pictures(
    views: ViewPair, marks: Sequence[Floats], own: Visit, other: Visit, is_later: bool
) -> tuple[bytes, ...]:
    """Return JPEGs of before, after, and after with the marks, which are on the own surface."""
    left, top, right, bottom = own.sighting(views.sighting).box
    lines = [own.placement(views.pair.own).to_photo(mark) for mark in marks]
    corners = np.vstack(lines) if lines else np.array([(left, top), (right, bottom)])
    step_px = max(FRAMING * float(np.ptp(corners, axis=0).max()) / SIDE_PX, LEAST_STEP_PX * views.step_px)
    frame = TileFrame((corners.min(0) + corners.max(0)) / 2, step_px, SIDE_PX)
    pixels = own.pixels(views.pair.own), other.pixels(views.pair.other)
    aligned = align(*pixels, views.pair.to_other, frame, REACH_PX, np.zeros(2))
    tiles = (
        (aligned.own, aligned.other) if aligned else (cut(pixels[0], frame), cut(pixels[1], frame, views.pair.to_other))
    )
    shown = [np.where(tile.inside[..., None], tile.rgb, np.array(UNSEEN, np.uint8)) for tile in tiles]
    before, after = shown[::-1] if is_later else shown
    sleeve = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    cv2.polylines(sleeve, [np.int32(frame.to_tile(line)) for line in lines], False, 1, 2 * MARK_CLEARANCE_PX)
    rims = cv2.findContours(sleeve, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    marked = cv2.polylines(after.copy(), rims, True, MARK_COLOUR, 2, cv2.LINE_AA)
    return tuple(encode_jpeg(picture, 80) for picture in (before, after, marked))
