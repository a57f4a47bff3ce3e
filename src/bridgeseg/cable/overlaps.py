"""What neighbouring cameras both see tells which way the clock runs, and whether the rig file is right."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.fixed_parts import temporal_median
from bridgeseg.cable.matching import correlate, spread_of, texture_of, window_of
from bridgeseg.cable.rig import Rig
from bridgeseg.cable.strips import Strip
from bridgeseg.records import Floats

NEAR_CELLS = 6
LEAST_SIGNIFICANCE = 7
LEAST_LEAD = 0.05


def compare_neighbours(
    rig: Rig, strips: Sequence[Strip], samples: Sequence[NDArray[np.uint8]]
) -> tuple[bool, list[str]]:
    """Return whether the clock grows to the right in the frame, and notes on cameras that disagree.

    `samples` holds for each camera its strips, (N, rows, columns), from the same N moments.
    """
    textures = []
    for strip, seen in zip(strips, samples, strict=True):
        window, usual = window_of(strip.px_per_mm > 0), temporal_median(seen)
        textures.append([_without_rings(texture_of(one - usual, window), window) for one in seen])
    right, left = (_correlations(rig, strips, textures, hand) for hand in (1, -1))
    mirrored = False
    if right and left:
        as_given, reversed_ = (np.sum(list(surfaces.values()), axis=0) for surfaces in (right, left))
        # Helical ribs fit either way round too, so the lead must beat the noise, but need not be large beside them.
        lead = _near_peak(reversed_) - _near_peak(as_given)
        mirrored = lead > max(LEAST_LEAD * _near_peak(as_given), LEAST_SIGNIFICANCE * spread_of(reversed_))
    clockwise = not mirrored if rig.clockwise is None else rig.clockwise
    notes = []
    if mirrored and clockwise:
        notes.append("Neighbouring cameras fit together better with `clockwise = false`.")
    for (first, second), surface in (right if clockwise else left).items():
        if surface.max() > max(2 * LEAST_SIGNIFICANCE * spread_of(surface), 2.5 * _near_peak(surface)):
            cells = surface.max(axis=1).argmax() - len(surface) // 2
            notes.append(
                f"The cameras at {rig.cameras[first].clock:g} and {rig.cameras[second].clock:g} o'clock place the same "
                f"marks {abs(cells) * strips[0].mm:.0f} mm apart, so a defect that both see may be listed twice. "
                "Check `delay_s`, `offset_mm` and `tilt_deg`."
            )
    return clockwise, notes


def _without_rings(texture: Floats, window: Floats) -> Floats:
    """Take out what runs round the cable. A butt weld fits either way round, and would drown the marks that do not."""
    return texture - window * (texture.sum(1) / (window.sum(1) + 1))[:, None]


def _correlations(
    rig: Rig, strips: Sequence[Strip], textures: Sequence[Sequence[Floats]], hand: int
) -> dict[tuple[int, int], Floats]:
    """Correlate each two cameras where they would overlap if the clock grew to the right (1) or to the left (-1)."""
    rows, columns = strips[0].px_per_mm.shape
    starts = [(strip.first_mm + strip.lens.camera.offset_mm) / strip.mm for strip in strips]
    surfaces = {}
    for first, second in permutations(range(len(strips)), 2):
        turn = hand * (rig.cameras[second].clock - rig.cameras[first].clock) % 12 / 12
        aside, above = round(turn * rig.circumference_mm / strips[0].mm), round(starts[second] - starts[first])
        if 0 < aside < columns - 2 * NEAR_CELLS and abs(above) < rows / 2:
            pairs = (
                (one[max(above, 0) : rows + above, aside:], other[max(-above, 0) : rows - above, :-aside])
                for one, other in zip(textures[first], textures[second], strict=True)
            )
            surfaces[first, second] = correlate(pairs, rows // 2, NEAR_CELLS)
    return surfaces


def _near_peak(surface: Floats) -> float:
    middle = len(surface) // 2
    return float(surface[max(middle - NEAR_CELLS, 0) : middle + NEAR_CELLS + 1].max())
