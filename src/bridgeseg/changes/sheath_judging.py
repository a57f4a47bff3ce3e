"""What holds for a sheath alone: it is glossy, and often too bare for its grain to prove where a defect lies."""

from dataclasses import replace

import cv2
import numpy as np

from bridgeseg.changes.judging import GONE, NEW, Judgement
from bridgeseg.changes.rows import Compared
from bridgeseg.changes.sheath import RingPair
from bridgeseg.changes.sheath_rings import detail_of
from bridgeseg.changes.sheath_visits import SheathVisit
from bridgeseg.changes.tiles import BLACK_LEVEL, Tile, TileFrame, cut
from bridgeseg.geometry import fill, paint
from bridgeseg.measuring.shapes import array_of
from bridgeseg.records import Floats

MOST_SIDE_PX = 1500
MARK_SIGMAS_PX = (1.0, 12.0)  # The band of detail in which a defect stands out.
TYPICAL_PERCENTILE = 75  # Of a defect's pixels: its outline also holds its paler rim.
BLANK_SHARE = 0.4  # Of a defect's contrast. Where nothing reaches this, the other run has nothing like it.
GLARE = "It looks wider, but glare could make it so: its measured widths do not differ."


def reconsidered(one: Compared, own: SheathVisit, other: SheathVisit) -> Compared:
    """Return a defect's judgement with a sheath's gloss and bareness allowed for."""
    one = _with_measured_length(one)
    judgement = one.judgement
    if judgement.change == "grown" and (judgement.width_ratio or 1) > 1 and not _measures_wider(one):
        if (longer := judgement.length_ratio or 1) > 1:
            return replace(one, judgement=replace(judgement, reason=f"Longer by {longer - 1:.0%}.", width_ratio=1.0))
        return replace(one, judgement=Judgement("not comparable", GLARE))
    if judgement.change == "not comparable" and not one.evidence.matches and _is_blank(one, own, other):
        sighting = one.defect.sightings[0]
        found, placement = own.sighting(sighting), own.placement(sighting.photo)
        marks = tuple(map(placement.to_surface, found.centreline or [part[0] + part[0][:1] for part in found.outline]))
        gone = Judgement("gone", GONE, 0.0, 0.0, 0.0, marks)
        return replace(one, judgement=Judgement("new", NEW, marks=marks) if one.is_later else gone)
    return one


def _with_measured_length(one: Compared) -> Compared:
    """The pixels prove that a line is longer, but count only what they could decide. Both runs measured all of it."""
    judgement, proved = one.judgement, one.judgement.length_ratio or 1
    before_mm = sum(each.defect.length_mm or 0 for each in one.earlier if each.defect.status != "rejected")
    ratio = round((one.defect.defect.length_mm or 0) / before_mm, 3) if before_mm else 0
    if judgement.change != "grown" or not 1 < proved < ratio:
        return one
    reason = judgement.reason.replace(f"Longer by {proved - 1:.0%}", f"Longer by {ratio - 1:.0%}")
    return replace(one, judgement=replace(judgement, reason=reason, length_ratio=ratio))


def _measures_wider(one: Compared) -> bool:
    """A lamp's glare pales a crack without narrowing it, so darkness alone is no proof."""
    earlier = [defect.defect.max_width_mm for defect in one.earlier if defect.defect.max_width_mm]
    least_now = (one.defect.defect.max_width_interval_mm or (0, 0))[0]
    return one.is_later and bool(earlier) and least_now > max(earlier)


def _is_blank(one: Compared, own: SheathVisit, other: SheathVisit) -> bool:
    """Tell whether the other run saw all the ground where the defect could lie, and shows no mark like it there."""
    views = one.evidence.best
    if views is None or not isinstance(views.pair, RingPair):
        return False
    found = own.sighting(views.sighting)
    corners = np.reshape(found.box, (2, 2))
    reach = views.pair.error_px(corners[:, 0]) / views.step_px
    side = np.ptp(corners, axis=0).max() / views.step_px + 2 * reach
    if side > MOST_SIDE_PX:
        return False
    frame = TileFrame(corners.mean(0), views.step_px, round(side))
    here, there = (
        cut(own.pixels(views.pair.own), frame),
        cut(other.pixels(views.pair.other), frame, views.pair.to_other),
    )
    shape, rings = here.inside.shape, [[frame.to_tile(array_of(ring)) for ring in part] for part in found.outline]
    mask = paint([fill(rings, shape)], shape)
    near = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= reach
    if not mask.any() or not there.inside[near].all():
        return False
    return bool(_marks(there)[near].max() < BLANK_SHARE * np.percentile(_marks(here)[mask], TYPICAL_PERCENTILE))


def _marks(tile: Tile) -> Floats:
    """Return how far each pixel stands out from its surroundings, in the colour in which it does so most."""
    colours = np.log(tile.rgb + np.float32(BLACK_LEVEL))
    return np.max([np.abs(detail_of(colour, tile.inside, MARK_SIGMAS_PX)) for colour in cv2.split(colours)], axis=0)
