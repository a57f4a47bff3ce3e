"""Placing a peak between samples."""


def parabola_peak(before: float, peak: float, after: float) -> float:
    """Return how far from the middle of three values their true peak lies."""
    return (after - before) / (2 * (2 * peak - before - after))
