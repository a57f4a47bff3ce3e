"""Sorting a surface's sightings into groups, each of one thing: by place, by vote and by the engineer's word."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from scipy.cluster.hierarchy import DisjointSet

from bridgeseg.geometry.lines import line_of
from bridgeseg.linking.anchors import AnchorIndex
from bridgeseg.linking.coincidence import Pair, coinciding
from bridgeseg.linking.decisions import Decisions
from bridgeseg.linking.placed import PlacedSighting
from bridgeseg.linking.voting import Ballot, ListingConfidence, View
from bridgeseg.records import Line
from bridgeseg.surfaces import Anchor

END_TOLERANCE_PX = 8.0  # Between a hidden stretch and the crack's end, which the reviewer may have redrawn.


@dataclass
class Group:
    sightings: list[PlacedSighting]
    hidden: list[Line] = field(default_factory=list)  # On the surface.


def group_sightings(views: Sequence[View], decisions: Decisions, listing: ListingConfidence) -> list[Group]:
    """Return the groups in the order of their first sightings. Listed, doubtful and rejected ones never mix."""
    sightings = [PlacedSighting(photo, defect, placement) for photo, placement in views for defect in photo.defects]
    index = AnchorIndex(
        (Anchor(one.photo.identity, one.defect.label, one.defect.box), place) for place, one in enumerate(sightings)
    )
    kept_apart = {place: number for number, anchors in enumerate(decisions.apart) for place in index.scores(anchors)}

    def allowed(pair: Pair) -> bool:
        return kept_apart.get(pair[0]) == kept_apart.get(pair[1])

    pairs = list(filter(allowed, coinciding(sightings)))
    bridges = [(pair, line) for pair, line in _bridges(sightings) if allowed(pair)]
    merged = [pair for anchors in decisions.same for pair in pairwise(index.scores(anchors))]
    joins = [*pairs, *(pair for pair, _ in bridges), *merged]
    ballot = Ballot(sightings, pairs, views, listing)
    ballot.promote()
    decided = {*kept_apart, *(place for pair in merged for place in pair)}
    open_sets = (places for places in _joined(sightings, joins).subsets() if decided.isdisjoint(places))
    ballot.demote([sightings[place] for place in sorted(places)] for places in open_sets)
    sets = _joined(sightings, joins)
    groups: dict[int, Group] = {}
    for place, sighting in enumerate(sightings):
        groups.setdefault(sets[place], Group([])).sightings.append(sighting)
    bridged_in: dict[int, str] = {}  # Several photos may show the same gauge: one of them bridges it.
    for (one, other), line in bridges:
        name = sightings[one].photo.name
        if sets.connected(one, other) and bridged_in.setdefault(sets[one], name) == name:
            groups[sets[one]].hidden.append(line)
    return list(groups.values())


def _joined(sightings: Sequence[PlacedSighting], joins: Sequence[Pair]) -> DisjointSet:
    sets = DisjointSet(range(len(sightings)))
    for one, other in joins:
        if _standing(sightings[one]) == _standing(sightings[other]):
            sets.merge(one, other)
    return sets


def _standing(sighting: PlacedSighting) -> str:
    return sighting.defect.status if sighting.defect.status in ("doubtful", "rejected") else "listed"


def _bridges(sightings: Sequence[PlacedSighting]) -> Iterator[tuple[Pair, Line]]:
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
