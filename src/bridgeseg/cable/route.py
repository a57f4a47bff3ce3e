"""Where the robot was at each time, from image motion or from an odometer, and how sure that is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.rig import Rig

Doubles = NDArray[np.float64]

LEAST_CHAIN = 2  # A lone match between failures is as likely chance as motion.
SPEED_WINDOW_S = 2.0
TOLERATED_MM, TOLERATED_SHARE = 25.0, 0.01  # Doubt within either is no worse than that of measuring.


@dataclass(frozen=True, eq=False)
class Route:
    """The robot's places at some times; between them it moved evenly."""

    times_s: Doubles
    along_mm: Doubles
    twist_mm: Doubles  # To the right in the frame.
    doubt_mm: Doubles  # How much of the way so far was not measured; 0 while that is too little to matter.
    up: int  # 1 where `along_mm` grows up the frame, else -1.
    notes: tuple[str, ...] = ()
    placed: bool = True  # False: `along_mm` only keeps unrelated views apart.


def route_from_motion(legs: Doubles, start_s: float, end_s: float, rig: Rig) -> Route | None:
    """Join measured legs, (N, 4) in seconds and mm, bridging each gap at the speed on either side of it."""
    chains = _chains(legs)
    if not chains:
        return None
    usual_speed = sum(np.abs(chain[:, 2]).sum() for chain in chains) / sum(np.ptp(chain[:, :2]) for chain in chains)
    steps, time_s, speeds = [np.array([[start_s, 0, 0, 0]])], start_s, list[float]()
    for chain in (*chains, None):
        until_s = end_s if chain is None else chain[0, 0]
        if chain is not None:
            speeds.append(_speed(chain[chain[:, 0] < until_s + SPEED_WINDOW_S]))
        if until_s > time_s:
            way = np.mean(speeds) * (until_s - time_s)
            steps.append(np.array([[until_s, way, 0, max(abs(way), usual_speed * (until_s - time_s))]]))
        if chain is not None:
            steps.append(np.column_stack([chain[:, 1:], np.zeros(len(chain))]))
            time_s = chain[-1, 1]
            speeds = [_speed(chain[chain[:, 1] > time_s - SPEED_WINDOW_S])]
    table = np.vstack(steps)
    way_mm, twist_mm, doubt_mm = np.cumsum(table[:, 1:], axis=0).T
    doubt_mm[doubt_mm <= np.maximum(TOLERATED_MM, TOLERATED_SHARE * np.abs(way_mm))] = 0
    up = (1 if way_mm.max() >= -way_mm.min() else -1) * (-1 if rig.descending else 1)
    notes = []
    if doubt_mm.any():
        notes.append(
            f"Position uncertain: over about {doubt_mm.max() / 1000:.2f} m the sheath shows no motion, so that part of "
            "the way is estimated from the speed before and after it. An odometer would settle it."
        )
    return Route(table[:, 0], rig.start_m * 1000 + up * way_mm, twist_mm, doubt_mm, up, tuple(notes))


def route_from_odometer(readings: Doubles, legs: Doubles, start_s: float, end_s: float, rig: Rig) -> Route:
    """Take distance from `readings`, (N, 2) in seconds and mm; image motion adds the twist and which way is up."""
    legs = np.vstack([np.empty((0, 4)), *_chains(legs)])
    times_s = np.union1d(readings[:, 0], legs[:, :2].clip(readings[0, 0], readings[-1, 0]))
    along_mm = rig.start_m * 1000 + np.interp(times_s, *readings.T) * (-1 if rig.descending else 1)
    twist_mm = np.interp(times_s, [start_s, *legs[:, 1]], [0, *np.cumsum(legs[:, 3])])
    notes = []
    if readings[0, 0] > start_s + 0.5 or readings[-1, 0] < end_s - 0.5:
        notes.append(
            f"The odometer covers {readings[0, 0]:.1f} to {readings[-1, 0]:.1f} s, and the frames {start_s:.1f} to "
            f"{end_s:.1f} s. Frames without a reading were left out."
        )
    legs = legs[(legs[:, 0] >= times_s[0]) & (legs[:, 1] <= times_s[-1])]
    counted = np.diff(np.interp(legs[:, :2], times_s, along_mm), axis=1)[:, 0]
    seen_mm, counted_mm = float(np.sign(counted) @ legs[:, 2]), float(np.abs(counted).sum())
    if not seen_mm:
        seen_mm, counted_mm = along_mm[np.abs(along_mm - along_mm[0]).argmax()] - along_mm[0], 0
        notes.append("The sheath shows no motion, so the robot is taken to move up the frame, without twist.")
    if counted_mm > 200 and abs(abs(seen_mm) / counted_mm - 1) > 0.05:
        notes.append(
            f"The frames show {abs(seen_mm) / counted_mm:.2f} times the odometer's distance. Check its unit, "
            "`distance_mm` and `focal_px`: sizes and positions depend on them."
        )
    return Route(times_s, along_mm, twist_mm, np.zeros_like(times_s), 1 if seen_mm >= 0 else -1, tuple(notes))


def route_unknown(times_s: Doubles, apart_mm: float) -> Route:
    """Lay the views at `times_s` side by side, where nothing tells how they belong together."""
    note = (
        "Position along the cable uncertain: no motion could be measured, so the sheath is bare, the robot stood still "
        "or the frames do not overlap. Defects have a clock position only, and may be listed twice. Give an odometer."
    )
    zeros = np.zeros_like(times_s)
    return Route(times_s, (np.arange(len(times_s)) + 0.5) * apart_mm, zeros, zeros, 1, (note,), placed=False)


def gaps_in(legs: Doubles, start_s: float, end_s: float) -> Doubles:
    """Return the times, (N, 2), from and until which the way was not measured."""
    bounds = np.array([start_s, *(time_s for chain in _chains(legs) for time_s in (chain[0, 0], chain[-1, 1])), end_s])
    gaps = bounds.reshape(-1, 2)
    return gaps[gaps[:, 1] > gaps[:, 0]]


def with_gaps_filled(legs: Doubles, gaps: Doubles, rougher: Doubles) -> Doubles:
    """Add to some legs those parts of a rougher measurement that fall into their gaps."""
    parts, rougher = [np.empty((0, 4)), *_chains(legs)], np.vstack([np.empty((0, 4)), *_chains(rougher)])
    for start_s, end_s in gaps:
        within = rougher[(rougher[:, 1] > start_s) & (rougher[:, 0] < end_s)]
        times_s = within[:, :2].clip(start_s, end_s)
        parts.append(np.hstack([times_s, within[:, 2:] * np.diff(times_s) / np.diff(within[:, :2])]))
    joined = np.vstack(parts)
    return joined[joined[:, 0].argsort()]


def _chains(legs: Doubles) -> list[Doubles]:
    """Split legs into unbroken runs."""
    chains = np.split(legs, np.flatnonzero(legs[1:, 0] != legs[:-1, 1]) + 1)
    return [chain for chain in chains if len(chain) >= LEAST_CHAIN]


def _speed(legs: Doubles) -> float:
    if len(legs) > 4:  # A lone mark is cut by the frame's edge as it comes and goes, which makes it seem slower.
        legs = legs[1:-1]
    return float(legs[:, 2].sum() / np.ptp(legs[:, :2]))
