"""Sorting a surface's sightings into groups, each of one thing: by place, by vote and by the engineer's word."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bridgeseg.geometry.lines import line_of
from bridgeseg.linking.anchors import AnchorIndex
from bridgeseg.linking.coincidence import Pair, coinciding
from bridgeseg.linking.decisions import Decisions
from bridgeseg.linking.placed import Placed
from bridgeseg.records import Line, Photo
from bridgeseg.surfaces import Anchor

SURE = 0.99  # The vote of a sighting that the reviewer accepted or drew; a rejection is its opposite.
END_TOLERANCE_PX = 8.0  # Between a hidden stretch and the crack's end, which the reviewer may have redrawn.

ListingConfidence = Callable[[Photo, str], float | None]  # From which a photo's run lists a candidate of a class.


@dataclass
class Group:
    sightings: list[Placed]
    hidden: list[Line] = field(default_factory=list)  # On the surface.


def group_sightings(sightings: list[Placed], decisions: Decisions, listing: ListingConfidence) -> list[Group]:
    """Return the groups in the order of their first sightings. Listed, doubtful and rejected ones never mix."""
    index = AnchorIndex(
        (Anchor(one.photo.identity, one.defect.label, one.defect.box), place) for place, one in enumerate(sightings)
    )
    kept_apart = {place: number for number, anchors in enumerate(decisions.apart) for place in index.scores(anchors)}

    def allowed(pair: Pair) -> bool:
        return kept_apart.get(pair[0]) == kept_apart.get(pair[1])

    pairs = list(filter(allowed, coinciding(sightings)))
    _vote(sightings, pairs, listing)
    bridges = [(pair, line) for pair, line in _bridges(sightings) if allowed(pair)]
    merged = [pair for anchors in decisions.same for pair in pairwise(index.scores(anchors))]
    sets = DisjointSet(range(len(sightings)))
    for one, other in [*pairs, *(pair for pair, _ in bridges), *merged]:
        if _standing(sightings[one]) == _standing(sightings[other]):
            sets.merge(one, other)
    groups: dict[int, Group] = {}
    for place, sighting in enumerate(sightings):
        groups.setdefault(sets[place], Group([])).sightings.append(sighting)
    bridged_in: dict[int, str] = {}  # Several photos may show the same gauge: one of them bridges it.
    for (one, other), line in bridges:
        name = sightings[one].photo.name
        if sets.connected(one, other) and bridged_in.setdefault(sets[one], name) == name:
            groups[sets[one]].hidden.append(line)
    return list(groups.values())


def _standing(sighting: Placed) -> str:
    return sighting.defect.status if sighting.defect.status in ("doubtful", "rejected") else "listed"


def _vote(sightings: list[Placed], pairs: Sequence[Pair], listing: ListingConfidence) -> None:
    """List each doubtful candidate whose views, one vote to a photo, are sure enough of it on average."""
    partners: dict[int, list[Placed]] = defaultdict(list)
    for one, other in pairs:
        partners[one].append(sightings[other])
        partners[other].append(sightings[one])
    promoted = []
    for place, others in partners.items():
        candidate = sightings[place]
        needed = listing(candidate.photo, candidate.defect.label)
        if candidate.defect.status == "doubtful" and needed is not None:
            ballots = sorted((_vote_of(view, needed), view.photo.name) for view in (candidate, *others))
            votes = {name: vote for vote, name in ballots}  # Each photo's surest.
            if np.mean(list(votes.values())) > 0:
                promoted.append(candidate)
    for candidate in promoted:
        candidate.defect = replace(candidate.defect, status="unreviewed")


def _vote_of(sighting: Placed, needed: float) -> float:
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


def _bridges(sightings: Sequence[Placed]) -> Iterator[tuple[Pair, Line]]:
    """Yield the pairs of cracks that a hidden stretch joins, with that stretch on the surface."""
    by_photo: dict[str, list[int]] = defaultdict(list)
    for place, sighting in enumerate(sightings):
        if sighting.is_line and sighting.photo.hidden_stretches:
            by_photo[sighting.photo.name].append(place)
    for places in by_photo.values():
        ends = [
            (end, place)
            for place in places
            for line in sightings[place].defect.centreline
            for end in (line[0], line[-1])
        ]
        photo, placement = sightings[places[0]].photo, sightings[places[0]].placement
        for stretch in photo.hidden_stretches:
            nearest = [min((math.dist(end, point), place) for end, place in ends) for point in stretch]
            (first_px, first), (second_px, second) = nearest
            if max(first_px, second_px) <= END_TOLERANCE_PX:
                yield (first, second), line_of(placement.to_surface(stretch))
