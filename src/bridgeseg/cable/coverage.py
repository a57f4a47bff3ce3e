"""What was seen of the sheath, and where the position along it is in doubt."""

import numpy as np

from bridgeseg.cable.rays import Floats
from bridgeseg.cable.rig import Rig
from bridgeseg.cable.route import Route
from bridgeseg.report.sheath import Metre, Sheath, Stretch

WANTING = 0.93  # A ring of sheath counts as unseen below this share of what the cameras usually see.
RIM_M = 0.12  # The very first and last frames end raggedly; that is where the run ends, and no gap in it.
LEAST_GAP_M = 0.006


def describe_coverage(
    rig: Rig, route: Route, stretches: tuple[Stretch, ...], first_x: int, seen: Floats, px_per_m: int
) -> Sheath:
    """Sum up `seen`: for each column of the unrolled sheath from `first_x`, the share of it that a frame showed."""
    usual = float(np.percentile(seen, 90))
    notes = (f"The cameras see only {usual:.0%} of the way round the sheath.",) if usual < 0.97 else ()
    seen, unseen = seen.copy(), []
    for start, end in (
        np.flatnonzero(np.diff(seen < WANTING * usual, prepend=False, append=False)).reshape(-1, 2).tolist()
    ):
        if (start == 0 or end == len(seen)) and end - start < RIM_M * px_per_m:
            seen[start:end] = usual
        elif end - start > LEAST_GAP_M * px_per_m:
            unseen.append((round((first_x + start) / px_per_m, 3), round((first_x + end) / px_per_m, 3)))
    metres = []
    for metre in range(first_x // px_per_m, (first_x + len(seen) - 1) // px_per_m + 1):
        left = metre * px_per_m - first_x
        metres.append(Metre(metre, round(float(seen[max(left, 0) : left + px_per_m].mean()), 3)))
    uncertain = _doubtful(route, stretches[0].start_m, stretches[-1].end_m)
    return Sheath(rig.diameter_mm, stretches, tuple(unseen), uncertain, tuple(metres), notes)


def _doubtful(route: Route, start_m: float, end_m: float) -> tuple[tuple[float, float], ...]:
    """Return the span that was reached after the position had become uncertain."""
    doubtful = np.flatnonzero(route.doubt_mm)
    if not doubtful.size:
        return ()
    places_mm = route.along_mm[max(doubtful[0] - 1, 0) : doubtful[-1] + 1]
    low = start_m if places_mm.min() <= route.along_mm.min() + 1 else places_mm.min() / 1000
    high = end_m if places_mm.max() >= route.along_mm.max() - 1 else places_mm.max() / 1000
    return ((round(float(low), 3), round(float(high), 3)),)
