"""From a skeleton's pixels to its branches: spurs go, and a crack runs straight on through a fork."""

import math
from collections import defaultdict
from itertools import combinations

import numpy as np

from bridgeseg.geometry.thinning import Skeleton

SPUR_RADII, SPUR_PX = 2.5, 2  # A dead end that is shorter than these together is a bump on the mask.
HEADING_RADII, HEADING_PX = 4, 10  # How far from a fork the direction of a branch is taken.

Chain = list[int]  # Indices of skeleton points, in order.
End = tuple[int, int]  # A chain's number, and 0 for its first point or -1 for its last.


def chains_of(skeleton: Skeleton) -> tuple[list[Chain], list[int]]:
    """Return the skeleton's branches, and the points at which they meet."""
    chains = _between_nodes(skeleton)
    for _ in range(2):  # A spur can itself be forked.
        chains = _joined(_without_spurs(chains, skeleton), skeleton, through_forks=False)
    forks = [node for node, ends in _ends_at(chains).items() if len(ends) > 1]
    return _joined(chains, skeleton, through_forks=True), forks


def _between_nodes(skeleton: Skeleton) -> list[Chain]:
    """Cut the skeleton wherever a point has other than two neighbours."""
    directed = np.concatenate([skeleton.links, skeleton.links[:, ::-1]])
    count = len(skeleton.points)
    degree = np.bincount(directed[:, 0], minlength=count)
    # On a plain stretch, the next point is the sum of both neighbours less the one that we came from.
    sums = np.bincount(directed[:, 0], directed[:, 1], count).astype(np.int64).tolist()
    plain = degree == 2
    unvisited = bytearray(plain.tobytes())

    def walk(previous: int, point: int) -> Chain:
        chain = [previous, point]
        while unvisited[point]:
            unvisited[point] = 0
            previous, point = point, sums[point] - previous
            chain.append(point)
        return chain

    from_nodes = directed[~plain[directed[:, 0]]].tolist()
    chains = [walk(a, b) for a, b in from_nodes if unvisited[b] or (a < b and not plain[b])]
    for a, b in directed[np.frombuffer(unvisited, bool)[directed[:, 0]]].tolist():
        if unvisited[a]:  # A closed ring has no node to start from.
            unvisited[a] = 0
            chains.append(walk(a, b))
    return chains


def _ends_at(chains: list[Chain]) -> dict[int, list[End]]:
    ends = defaultdict(list)
    for number, chain in enumerate(chains):
        ends[chain[0]].append((number, 0))
        ends[chain[-1]].append((number, -1))
    return ends


def _without_spurs(chains: list[Chain], skeleton: Skeleton) -> list[Chain]:
    """Drop dead ends that stick out of their parent by less than about its half width."""
    ends_at, spurs = _ends_at(chains), set()
    nodes = list(ends_at)
    point = dict(zip(nodes, skeleton.points[nodes].tolist(), strict=True))
    spur_px = (SPUR_RADII * skeleton.radius[nodes] + SPUR_PX).tolist()
    for (node, ends), longest_spur in zip(ends_at.items(), spur_px, strict=True):
        if len(ends) < 3:
            continue
        tips = [(chains[number][-1 - side], number) for number, side in ends]
        dead = sorted((math.dist(point[node], point[tip]), number) for tip, number in tips if len(ends_at[tip]) == 1)
        short = [number for length, number in dead if length < longest_spur]
        spurs.update(short[:-2] if len(short) == len(ends) else short)
    return [chain for number, chain in enumerate(chains) if number not in spurs]


def _joined(chains: list[Chain], skeleton: Skeleton, through_forks: bool) -> list[Chain]:
    """Join chains that meet in twos and, if asked, the straightest pair at each fork."""
    partner: dict[End, End] = {}
    for ends in _ends_at(chains).values():
        if len(ends) == 2 or (len(ends) > 2 and through_forks):
            for a, b in _straightest_first(ends, chains, skeleton):
                if a not in partner and b not in partner:
                    partner[a], partner[b] = b, a
    every_end = [(number, side) for number in range(len(chains)) for side in (0, -1)]
    joined, used = [], set()
    for first in sorted(every_end, key=partner.__contains__):  # Free ends first; what is left then is rings.
        whole: Chain = []
        end: End | None = first
        while end and end[0] not in used:
            number, side = end
            used.add(number)
            whole[-1:] = chains[number][::-1] if side else chains[number]
            end = partner.get((number, -1 - side))
        if whole:
            joined.append(whole)
    return joined


def _straightest_first(ends: list[End], chains: list[Chain], skeleton: Skeleton) -> list[tuple[End, End]]:
    def heading(end: End) -> float:
        chain = chains[end[0]]
        node = chain[end[1]]
        steps = min(len(chain) - 1, int(HEADING_RADII * skeleton.radius[node]) + HEADING_PX)
        x, y = skeleton.points[chain[-1 - steps] if end[1] else chain[steps]] - skeleton.points[node]
        return math.atan2(y, x)

    if len(ends) == 2:
        return [(ends[0], ends[1])]
    headings = {end: heading(end) for end in ends}
    return sorted(combinations(ends, 2), key=lambda pair: math.cos(headings[pair[0]] - headings[pair[1]]))
