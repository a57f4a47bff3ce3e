"""A sheath is its own reference: grain, ribs, welds and print occur again along and round it, and a defect does not.

This is anomaly detection by self-similarity. Each small window of a candidate is sought everywhere else on a length
of the unrolled sheath. The median of its best matches is what the sheath normally shows there, and the candidate's
novelty is the share of its contrast that is left when that is taken away.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats, Ints, Mapper, Mask, Rgb

CORE_MM, MARGIN_MM = 20, 10  # A window is judged in its core, and matched with a margin round that.
WINDOW_MM = CORE_MM + 2 * MARGIN_MM
FLANK_MM = 2  # The sheath this near to a candidate is matched with it.
WIDEST_SHADING_MM, WIDEST_WEIGHT = 101, 0.02  # Within a large patch, the sound sheath's colour comes from afar.
SMOOTHING_MM = 0.6  # So that a hairline looks the same wherever it falls between two cells.
APART_MM = 30  # Matches closer than this are of one place.
# A look is normal from half of these votes on. A match on sound sheath has SOUND_VOTES, so three of them suffice.
VOTES, SOUND_VOTES = 80, 16
# A match on another candidate has one vote, since defects can be alike too. Only what is as common as a rib wins so.
RING_VOTES = 5  # Exactly round the cable from the window, where a butt weld lies.
RING_MM = 2
HELIX_VOTES = 3  # Straight ahead of a line that slants as a rib does.
HELIX_SLANTS_DEG = (12, 78)  # Long cracks and scratches run along the cable, and so get no such votes.
HELIX_MM, HELIX_SPREAD = 4, 0.04  # How far aside such a match may lie, and more by this share of its distance.
MOST_COVERED = 0.15  # Where candidates take more of a match than this share, it is not on sound sheath.
UNSEEN_PENALTY = 3  # In variances of the grain.
OUTLIER_FACTOR = 2.5  # A speck with this many times the candidate's contrast must not choose its matches.
PRINT_WINDOW_MM = (15, 3)  # Along and round.
FAR = 1e30  # The distance of a place that is taken.
LEAST_LENGTH_MM = 750  # A shorter reference needs as many matches on candidates as one of this length.

_Window = tuple[int, int, tuple[NDArray[np.intp], NDArray[np.intp]]]


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Products of contrasts in each cell of the candidates, (rows, columns); 0 elsewhere."""

    own: Floats  # Its contrast, squared.
    explained: Floats  # Its contrast times that of the normal look.
    noise: float  # That of the sound sheath's grain, which no match can explain.
    busy_rows: Floats  # (rows,): what each row usually has beyond that and varying along it, as a line of print does.


class SheathReference:
    """A length of sheath in cells of 1 mm. Its rows wrap round the cable."""

    def __init__(self, picture: Rgb, seen: Mask, found: Mask, shading_mm: int) -> None:
        """`found` is all that the network found. Contrast is taken against the sound sheath within `shading_mm`."""
        self.shape = seen.shape
        self.covered = grown(found, 1)
        self.detail = _detail(picture, seen, seen & ~self.covered, shading_mm)
        self.seen = seen
        sound = self.detail[seen & ~self.covered][::7]
        self.noise = float(np.square(1.48 * np.median(np.abs(sound), axis=0)).mean()) if len(sound) else 0.0
        self.grey = self.detail.mean(axis=2)
        # The transform's period is at least a window longer than the sheath, so that no match wraps round its ends.
        self._size = tuple(cv2.getOptimalDFTSize(side + WINDOW_MM) for side in self.shape)
        # Ground that is smooth only for being blurred, glared or unseen must not match better for its lack of grain.
        energy = self.grey**2
        energy += (self.noise - cv2.blur(energy, (CORE_MM, CORE_MM))).clip(0) + UNSEEN_PENALTY * self.noise * ~seen
        self._spectra = [self._spectrum(_wrapped(plane)) for plane in (self.grey, energy)]

    def compare(self, found: Mask, mapper: Mapper = map) -> Contrasts:
        """Compare some of the found cells with the rest of the sheath."""
        own, explained = np.zeros((2, *self.shape), np.float32)
        flanked = grown(found, FLANK_MM) & self.seen & (grown(found, 1) | ~self.covered)

        def compare_window(place: _Window) -> None:
            top, left, core = place
            rows, columns = (top + np.arange(WINDOW_MM)) % self.shape[0], left + np.arange(WINDOW_MM)
            window = np.ix_(rows, columns.clip(0, self.shape[1] - 1))
            inside = (columns >= 0) & (columns < self.shape[1])
            grey, marked = self.grey[window], found[window] & inside
            outlying = np.abs(grey) > OUTLIER_FACTOR * np.percentile(np.abs(grey[marked]), 75) + 1
            matches = self._matches(top, left, grey, flanked[window] & inside & ~grown(outlying, 1), marked)
            y, x = core
            here = self.detail[y, x]
            normal = self._median_at(y - top + matches[:, :1], x - left + matches[:, 1:]) if len(matches) else 0
            own[y, x], explained[y, x] = np.square(here).mean(axis=1), (here * normal).mean(axis=1)

        list(mapper(compare_window, _windows(found)))
        return Contrasts(own, explained, self.noise, self._busy_rows())

    def _busy_rows(self) -> Floats:
        varying = self.grey - cv2.blur(self.grey, (PRINT_WINDOW_MM[0], 1))
        usual = np.median(cv2.blur(varying**2, PRINT_WINDOW_MM)[:, ::4], axis=1)
        return (usual - 2 * self.noise).clip(0)

    def _median_at(self, rows: Ints, columns: Ints) -> Floats:
        return np.median(self.detail[rows % self.shape[0], columns], axis=0)

    def _matches(self, top: int, left: int, grey: Floats, weights: Mask, found: Mask) -> Ints:
        """Return the corners of the places most like a window, as (row, column), each once for every vote it has."""
        distances, (y, x) = self._distances(grey, weights), np.nonzero(found)
        vote = min(1.0, 1000 / max(self.shape[1], LEAST_LENGTH_MM))
        heading = float(np.angle(np.square(x - x.mean() + 1j * (y - y.mean())).sum())) / 2
        _exclude(distances, top, left)
        corners, total = list[tuple[int, int]](), 0.0
        while total < VOTES and distances.size:
            least, _, (column, row), _ = cv2.minMaxLoc(distances)
            if least >= FAR:
                return np.empty((0, 2), int)
            _exclude(distances, row, column)
            if self.covered[(y + row) % self.shape[0], x + column].mean() <= MOST_COVERED:
                total += SOUND_VOTES
            elif abs(column - left) <= RING_MM:
                total += RING_VOTES
            else:
                total += HELIX_VOTES if _on_helix(heading, row - top, column - left, self.shape[0]) else vote
            corners += [(row, column)] * (min(round(total), VOTES) - len(corners))
        return np.array(corners).reshape(-1, 2)

    def _distances(self, grey: Floats, weights: Mask) -> Floats:
        """Return the squared distance of a window to the sheath at every corner, up to a constant."""
        kernels = -2 * grey * weights, weights.astype(np.float32)
        pairs = zip(self._spectra, kernels, strict=True)
        total = cv2.add(*(cv2.mulSpectrums(sheath, self._spectrum(kernel), 0, conjB=True) for sheath, kernel in pairs))
        distances = cv2.idft(total, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        return np.ascontiguousarray(distances[: self.shape[0], : max(self.shape[1] - WINDOW_MM + 1, 0)])

    def _spectrum(self, plane: Floats) -> Floats:
        padded = np.zeros(self._size, np.float32)
        padded[: plane.shape[0], : plane.shape[1]] = plane
        return cv2.dft(padded, nonzeroRows=len(plane))


def grown(cells: Mask, by: int) -> Mask:
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).view(bool)


def _wrapped(plane: Floats) -> Floats:
    return np.pad(plane, ((0, WINDOW_MM), (0, 0)), "wrap")


def _on_helix(heading: float, rows: int, columns: int, rows_round: int) -> bool:
    """Tell whether an offset lies on the helix that leaves at `heading`, in radians from the cable's axis."""
    if not HELIX_SLANTS_DEG[0] <= abs(math.degrees(heading)) <= HELIX_SLANTS_DEG[1]:
        return False
    aside = math.remainder(rows - columns * math.tan(heading), rows_round) * math.cos(heading)
    return abs(aside) <= HELIX_MM + HELIX_SPREAD * abs(columns) / math.cos(heading)


def _exclude(distances: Floats, row: int, column: int) -> None:
    for turn in -1, 0, 1:
        cv2.circle(distances, (column, row + turn * len(distances)), APART_MM, FAR, cv2.FILLED)


def _detail(picture: Rgb, seen: Mask, sound: Mask, shading_mm: int) -> Floats:
    """Return each cell's colour less that of the sound sheath round it; 0 where it was not seen."""
    colours, weights = picture.astype(np.float32), sound.astype(np.float32)
    weighted = colours * weights[..., None]
    (near, near_share), (far, far_share) = (
        (cv2.blur(weighted, (side, side)), cv2.blur(weights, (side, side))) for side in (shading_mm, WIDEST_SHADING_MM)
    )
    shading = (near + WIDEST_WEIGHT * far) / (near_share + WIDEST_WEIGHT * far_share + 1e-6)[..., None]
    return cv2.GaussianBlur((colours - shading) * seen[..., None], (3, 3), SMOOTHING_MM)


def _windows(found: Mask) -> Iterator[_Window]:
    """Cover the found cells with cores. Yields each window's top and left, and the found cells of its core."""
    y, x = np.nonzero(found)
    while len(y):
        # The core begins at the first cell that is left, and reaches to the side on which more of its neighbours lie.
        near = (y < y[0] + CORE_MM) & (np.abs(x - x[0]) < CORE_MM)
        core = near & (x < x[near].min() + CORE_MM)
        top, left = ((int(side[core].min() + side[core].max()) + 1 - WINDOW_MM) // 2 for side in (y, x))
        yield top, left, (y[core], x[core])
        y, x = y[~core], x[~core]
