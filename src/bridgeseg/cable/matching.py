"""How far the sheath moved between two moments, judged by all cameras at once.

Whatever rides with the camera (robot parts, shadows, glare, dirt on the lens) correlates equally at a shift and at its
opposite. Subtracting the mirrored correlation therefore leaves only what moved, even of parts that nobody noticed.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry.peaks import parabola_peak
from bridgeseg.records import Floats, Mask

TWIST_CELLS = 12
REACH = 0.55  # The greatest shift along, as a share of the strip.
LEAST_SHIFT_CELLS = 4  # Nearer to no shift, a peak is bent by its own mirror image.
LEAST_SIGNIFICANCE = 7.5  # In standard deviations of the correlation.
LEAST_CORRELATION = 0.05
LEAST_PEAK = 150  # About that of one dark speck; a video codec's own patterns stay below it.
PEAK_BINS, FLOOR_BINS = 3, 41  # The sides over which a spectrum is averaged for its peaks, and for the floor below.
PEAK_OVER_FLOOR = 2.5


def window_of(clear: Mask) -> Floats:
    """Return a strip's weights for matching: 1 inside, fading before the filters reach its edge."""
    inside = cv2.erode(clear.astype(np.float32), np.ones((9, 3)), borderValue=0)
    return cv2.blur(inside, (5, 5)) * inside


def texture_of(strip: NDArray[np.generic], window: Floats) -> Floats:
    """Return what varies along the cable, with strong marks damped so that they do not drown faint grain."""
    smooth = cv2.GaussianBlur(strip.astype(np.float32), (5, 5), 0.9)
    detail = smooth - cv2.blur(smooth, (1, 9))
    return detail * window / np.sqrt(np.sqrt(cv2.blur(detail * detail, (7, 7)) + 0.25))


def periodicity(textures: Sequence[Floats]) -> float:
    """Return how well textures match themselves further along the cable, as dimples and corrugations do."""
    reach = int(REACH * len(textures[0]))
    along = correlate(((texture, texture) for texture in textures), reach, 1)[reach:].max(axis=1)
    beyond_first_dip = along[np.argmax(along <= 0) :]
    return float(beyond_first_dip.max() / (along[0] + 1e-3))


def without_periodic(texture: Floats, window: Floats) -> Floats:
    """Notch the peaks out of a texture's spectrum. What is left is the grain, which fits at one shift only."""
    rows, columns = texture.shape
    below, beside = (cv2.getOptimalDFTSize(side) - side for side in texture.shape)
    spectrum = cv2.dft(
        cv2.copyMakeBorder(texture, 0, below, 0, beside, cv2.BORDER_CONSTANT), flags=cv2.DFT_COMPLEX_OUTPUT
    )
    power = np.square(spectrum[..., 0]) + np.square(spectrum[..., 1]) + 1e-3
    floor = np.exp(_wrapped_mean(np.log(power), FLOOR_BINS))
    gain = np.minimum(PEAK_OVER_FLOOR * floor / _wrapped_mean(power, PEAK_BINS), 1)
    spectrum *= cv2.merge([gain * np.sqrt(gain)] * 2)
    return cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)[:rows, :columns] * window


def _wrapped_mean(plane: Floats, side: int) -> Floats:
    margin = side // 2
    return cv2.blur(np.pad(plane, margin, "wrap"), (side, side))[margin:-margin, margin:-margin]


def correlate(pairs: Iterable[tuple[Floats, Floats]], reach: int, side: int) -> Floats:
    """Return the summed correlation of pairs of one shape, (2 * reach + 1, 2 * side + 1), with no shift in the middle.

    A peak below the middle means that the second of each pair shows the pattern in later rows than the first.
    """
    spectra = ((_spectrum(first, reach, side), _spectrum(second, reach, side)) for first, second in pairs)
    total = sum(cv2.mulSpectrums(second, first, 0, conjB=True) for first, second in spectra)
    surface = cv2.idft(total, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    return surface.take(range(-side, side + 1), 1, mode="wrap").take(range(-reach, reach + 1), 0, mode="wrap")


def _spectrum(texture: Floats, reach: int, side: int) -> Floats:
    rows, columns = texture.shape
    below, beside = cv2.getOptimalDFTSize(rows + reach) - rows, cv2.getOptimalDFTSize(columns + side) - columns
    return cv2.dft(cv2.copyMakeBorder(texture, 0, below, 0, beside, cv2.BORDER_CONSTANT), nonzeroRows=rows)


def spread_of(surface: Floats) -> float:
    """Return the standard deviation that a correlation would have without its peaks."""
    return 1.48 * float(np.median(np.abs(surface[::2, ::2]))) + 1e-3


def shift_between(pairs: Iterable[tuple[Floats, Floats]]) -> NDArray[np.float64] | None:
    """Return the pattern's shift in (rows, columns) from the first texture of each pair to the second.

    None means that it cannot be told: the sheath is bare, or it moved too little or too far.
    """
    changed = [_changed(*pair) for pair in pairs]
    if not changed:
        return None
    reach = int(REACH * len(changed[0][0]))
    surface = correlate(changed, reach, TWIST_CELLS)
    moved = surface - surface[::-1, ::-1]
    likely = moved * (surface > 0.4 * moved)  # A peak that stands only because its mirror is a trough is no match.
    row, column = (int(index) for index in np.unravel_index(likely.argmax(), moved.shape))
    energy = sum(cv2.norm(first) * cv2.norm(second) for first, second in changed)
    if moved[row, column] < max(LEAST_SIGNIFICANCE * spread_of(moved), LEAST_CORRELATION * energy, LEAST_PEAK):
        return None
    rivals = likely[np.abs(np.arange(len(moved)) - row) > 8, column]
    if not 0 < row < 2 * reach or rivals.max(initial=0) > 0.7 * moved[row, column]:
        return None
    if _difference_autocorrelation(changed, row - reach, column - TWIST_CELLS) < 0.4 * moved[row, column]:
        return None
    summit = _summit(moved, row, column)
    if summit is None or abs(summit[0] - reach) < LEAST_SHIFT_CELLS:
        return None
    return np.subtract(summit, (reach, TWIST_CELLS))


def _difference_autocorrelation(pairs: Iterable[tuple[Floats, Floats]], rows: int, columns: int) -> float:
    """Confirm a shift: a mark that moved shows twice in the pair's difference, that far apart and with opposite signs.

    One that only appeared or faded, as a codec's patterns do while the robot stands, shows once.
    """
    differences = [first - second for first, second in pairs]
    return -sum(float((one * np.roll(one, (rows, columns), (0, 1))).sum()) for one in differences)


def _changed(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Fade out the places where both are alike, since a strong fixed edge would match any moving one."""
    change, detail = cv2.blur((first - second) ** 2, (9, 9)), cv2.blur(first * first + second * second, (9, 9))
    weight = (change / (0.4 * detail + 1e-3) - 0.3).clip(0, 1)
    return first * weight, second * weight


def _summit(surface: Floats, row: int, column: int) -> tuple[float, float] | None:
    """Place a peak between cells. A rib or a straight line gives a ridge instead: then no twist is assumed."""
    if 0 < column < 2 * TWIST_CELLS:
        around = surface[row - 1 : row + 2, column - 1 : column + 2].astype(float)
        slope = np.array([around[2, 1] - around[0, 1], around[1, 2] - around[1, 0]]) / 2
        down, across = 2 * around[1, 1] - around[::2, 1].sum(), 2 * around[1, 1] - around[1, ::2].sum()
        skew = (around[0, 2] + around[2, 0] - around[0, 0] - around[2, 2]) / 4
        if across > 0.03 * around[1, 1] and skew**2 < 0.7 * down * across:
            step = np.linalg.solve([[down, skew], [skew, across]], slope).clip(-1, 1)
            return row + step[0], column + step[1]
    straight = surface[:, TWIST_CELLS]
    best = int(straight[1:-1].argmax()) + 1
    before, peak, after = straight[best - 1 : best + 2].tolist()
    if peak < 0.6 * surface[row, column] or peak <= max(before, after):
        return None
    return best + parabola_peak(before, peak, after), TWIST_CELLS
