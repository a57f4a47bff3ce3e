"""Views of the same ground vote on what the model found there: a candidate can be listed, and a finding doubted."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

import shapely

from bridgeseg.linking.coincidence import Pair
from bridgeseg.linking.placed import PlacedSighting, ground_shown
from bridgeseg.linking.projection import pixel_size
from bridgeseg.records import Photo
from bridgeseg.surfaces import Placement

SURE = 0.99  # The vote of a sighting that the reviewer accepted or drew; a rejection is its opposite.
# The vote, in log odds, of a photo without any candidate there. Something may hide the place, so it is a mild one,
# and only two such count: a sure finding stands however many miss it.
SILENT_VOTE, MOST_SILENT_VOTES = -0.85, 2
LEAST_SHOWN = 0.8  # Of a defect, for a photo to vote against it.
COARSEST_VOTER, FINEST_VOTER = 1.25, 1 / 3  # Its pixels, in those of the best view that lists the defect.

ListingConfidence = Callable[[Photo, str], float | None]  # From which a photo's run lists a candidate of a class.
View = tuple[Photo, Placement]


class Ballot:
    """The votes on one surface. It changes the status of the `sightings`, of which `pairs` coincide."""

    def __init__(
        self,
        sightings: Sequence[PlacedSighting],
        pairs: Iterable[Pair],
        views: Sequence[View],
        listing: ListingConfidence,
    ) -> None:
        self._sightings, self._views, self._listing = sightings, views, listing
        self._partners: dict[PlacedSighting, list[PlacedSighting]] = defaultdict(list)
        for one, other in pairs:
            self._partners[sightings[one]].append(sightings[other])
            self._partners[sightings[other]].append(sightings[one])
        self._grounds = shapely.STRtree([ground_shown(placement) for _, placement in views])
        self._shapes = shapely.STRtree([sighting.shape for sighting in sightings])

    def promote(self) -> None:
        """List each doubtful candidate whose views, one vote to a photo, are sure enough of it on average."""
        promoted = []
        for candidate, others in self._partners.items():
            needed = self._listing(candidate.photo, candidate.defect.label)
            is_open = candidate.defect.status == "doubtful"
            if is_open and needed is not None and sum(_votes([candidate, *others], needed).values()) > 0:
                promoted.append(candidate)
        _set_status(promoted, "unreviewed")

    def demote(self, groups: Iterable[Sequence[PlacedSighting]]) -> None:
        """Make each group doubtful that most of the photos which could resolve it do not list, unless it is sure."""
        _set_status([one for group in groups if self._is_outvoted(group) for one in group], "doubtful")

    def _is_outvoted(self, group: Sequence[PlacedSighting]) -> bool:
        needed = self._listing(group[0].photo, group[0].defect.label)
        if needed is None or any(one.defect.status != "unreviewed" or not one.defect.confidence for one in group):
            return False
        ayes = _votes(group, needed)
        support = sum(ayes.values())
        noes = self._dissenters(group) - ayes.keys() if support < -SILENT_VOTE * MOST_SILENT_VOTES else set()
        if len(noes) <= len(ayes):
            return False
        doubts = _votes((other for one in group for other in self._partners[one] if other.photo.name in noes), needed)
        silent = min(len(noes - doubts.keys()), MOST_SILENT_VOTES)
        return support + sum(doubts.values()) + silent * SILENT_VOTE < 0

    def _dissenters(self, group: Sequence[PlacedSighting]) -> set[str]:
        """Name the photos that show a group's place well enough, and have nothing listed or judged there."""
        best, shape = min(group, key=lambda one: one.pixel_size), shapely.union_all([one.shape for one in group])
        if shape.is_empty:
            return set()
        near = (self._sightings[at] for at in self._shapes.query(shape, "dwithin", best.tolerance_px))
        occupied = {one.photo.name for one in near if one.defect.status != "doubtful"}
        points = shapely.get_coordinates(shape.segmentize(best.tolerance_px))
        names = set()
        for at in self._grounds.query(shape, "intersects"):
            photo, placement = self._views[at]
            if photo.name in occupied or photo.warnings or self._listing(photo, best.defect.label) is None:
                continue
            shown = shapely.contains_xy(self._grounds.geometries[at], *points.T)
            if shown.mean() >= LEAST_SHOWN:
                coarseness = pixel_size(placement, placement.to_photo(points[shown].mean(0))) / best.pixel_size
                names |= {photo.name} if FINEST_VOTER <= coarseness <= COARSEST_VOTER else set()
        return names


def _set_status(sightings: Iterable[PlacedSighting], status: Literal["unreviewed", "doubtful"]) -> None:
    for sighting in sightings:
        sighting.defect = replace(sighting.defect, status=status)


def _votes(sightings: Iterable[PlacedSighting], needed: float) -> dict[str, float]:
    """Return each photo's vote: that of its surest sighting."""
    return {name: vote for vote, name in sorted((_vote_of(one, needed), one.photo.name) for one in sightings)}


def _vote_of(sighting: PlacedSighting, needed: float) -> float:
    """Return by how much, in log odds, a sighting passes the confidence that is needed. A doubtful one never does."""
    defect, confidence = sighting.defect, sighting.defect.confidence
    if defect.status == "rejected":
        confidence = 1 - SURE
    elif defect.status in ("accepted", "drawn") or confidence is None:
        confidence = SURE
    margin = _log_odds(confidence) - _log_odds(needed)
    return min(margin, 0) if defect.status == "doubtful" else margin


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, 1 - SURE), SURE)
    return math.log(bounded / (1 - bounded))
