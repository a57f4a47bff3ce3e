"""Finding the overlaps among many photos, without comparing every pair."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from bridgeseg.placing.overlaps import Overlap
from bridgeseg.placing.planes import zoom_at
from bridgeseg.placing.shortlist import Shortlist
from bridgeseg.placing.verifying import overlap_of
from bridgeseg.placing.views import View
from bridgeseg.records import Mapper

SHORTLISTED = 16
LIKELY_SCORE = 2.4
ENOUGH_OVERLAPS, MOST_OVERLAPS = 2, 7  # Of one photo with photos that it is already linked to.
MOST_LIKELY_FAILURES = 3
LONG_SHOTS = 24  # Shared among the photos, beside one each: a handful of photos are all compared.
CLOSE_UP_ZOOM = 2.0

Pair = tuple[int, int]
Reason = Literal["likely", "beside", "long shot"]
Queue = list[tuple[int, Reason]]


def find_overlaps(
    names: Sequence[str],
    new: Collection[str],
    load: Callable[[str], View],
    mapper: Mapper = map,
    known: Iterable[Overlap] = (),
) -> list[Overlap]:
    """Return the overlaps of the `new` photos with all `names`, which are in shooting order and include them.

    `known` are those of earlier runs, and are not returned again. `mapper` is like `map`, and may be a thread pool's.
    """
    fresh = set(new)
    if len(names) < 2 or not fresh:
        return []
    plan = _Plan(names, _queues(names, fresh, load, mapper))
    for overlap in known:
        plan.add(overlap)
    found = []
    while pairs := plan.next_round():
        overlaps = mapper(partial(_compare, load), [(names[first], names[second]) for first, second in pairs])
        for asker, overlap in zip(pairs.values(), overlaps, strict=True):
            if overlap is None:
                plan.failures[asker] += 1
            else:
                plan.add(overlap)
                found.append(overlap)
    return found


def _compare(load: Callable[[str], View], names: tuple[str, str]) -> Overlap | None:
    return overlap_of(names, load(names[0]), load(names[1]))


def _queues(names: Sequence[str], new: set[str], load: Callable[[str], View], mapper: Mapper) -> dict[int, Queue]:
    """Return for each new photo those to compare it with, the likeliest first."""
    shortlist = Shortlist(map(load, names), len(names), len(new))
    asking = [at for at, name in enumerate(names) if name in new]
    return dict(zip(asking, mapper(partial(_queue, shortlist, len(names)), asking), strict=True))


def _queue(shortlist: Shortlist, count: int, photo: int) -> Queue:
    near = [other for step in range(1, SHORTLISTED) for other in (photo - step, photo + step) if 0 <= other < count]
    scores = dict.fromkeys(near, 0.0) | shortlist.scores(photo)
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:SHORTLISTED]
    queue: Queue = [(other, "likely") for other in ranked if scores[other] >= LIKELY_SCORE]
    queue += [(other, "beside") for other in near if abs(other - photo) == 1]
    return queue + [(other, "long shot") for other in ranked if scores[other] < LIKELY_SCORE]


class _Plan:
    """Which photos are linked so far, and which pairs to compare next."""

    def __init__(self, names: Sequence[str], queues: dict[int, Queue]) -> None:
        from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and one photo needs none.

        self._numbers = {name: at for at, name in enumerate(names)}
        self._queues = queues
        self._groups = DisjointSet(range(len(names)))
        self._partners: list[set[int]] = [set() for _ in names]
        self._tried: set[Pair] = set()
        self._allowed = {"likely": MOST_LIKELY_FAILURES, "beside": np.inf, "long shot": 1 + LONG_SHOTS // len(names)}
        self.failures: Counter[tuple[int, Reason]] = Counter()

    def add(self, overlap: Overlap) -> None:
        """Take note of an overlap. The photos shot beside a close-up are often close-ups of the same view."""
        if overlap.first not in self._numbers or overlap.second not in self._numbers:
            return
        first, second = self._numbers[overlap.first], self._numbers[overlap.second]
        self._groups.merge(first, second)
        self._partners[first].add(second)
        self._partners[second].add(first)
        zoom = zoom_at(overlap.matrix, np.mean(overlap.pairs, 0)[:2])
        for general, close_up, nearer in (first, second, zoom), (second, first, 1 / zoom):
            for beside in {close_up - 1, close_up + 1} - {general}:
                if nearer > CLOSE_UP_ZOOM and beside in self._queues:
                    self._queues[beside].insert(0, (general, "beside"))

    def next_round(self) -> dict[Pair, tuple[int, Reason]]:
        """Return each new photo's next pair that is worth comparing, with which photo asked for it and why."""
        pairs = {}
        for photo, queue in self._queues.items():
            while queue:
                other, reason = queue.pop(0)
                pair = min(photo, other), max(photo, other)
                if pair not in self._tried and self._is_worth(photo, other, reason):
                    self._tried.add(pair)
                    pairs[pair] = photo, reason
                    break
        return pairs

    def _is_worth(self, photo: int, other: int, reason: Reason) -> bool:
        partners = self._partners[photo]
        if other in partners or self.failures[photo, reason] >= self._allowed[reason]:
            return False
        if not self._groups.connected(photo, other):
            return True
        # A pair that is linked only the long way round closes a loop, which keeps errors from piling up.
        closes_loop = partners.isdisjoint(self._partners[other])
        return reason == "likely" and len(partners) < (MOST_OVERLAPS if closes_loop else ENOUGH_OVERLAPS)
