"""Accuracy of crack widths and lengths: python benchmarks/widths.py [GAUGED_WIDTHS.csv]

The CSV has the columns site, width_mm, mm_per_px and profile (grey levels across a crack, parted by spaces).
"""

import argparse
import csv
from itertools import product
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from bridgeseg import measure
from bridgeseg.measuring import widths
from bridgeseg.records import Defect
from bridgeseg.render.cracks import Crack, coverage
from bridgeseg.render.surface import concrete, photograph

MASK_PX = 9
DARKNESSES = np.arange(0.80, 0.9401, 0.01)
RENDERED_WIDTHS_PX = (0.5, 1, 2, 3, 5, 10, 20, 40)
ANGLES = 12
SIDE_PX = 420
ALONG = np.linspace(-160, 160, 321)
# Along the crack, as shares of its largest width. The chips go beyond it: each is as long as it is wide.
SHAPES = {
    "Even": np.ones_like(ALONG),
    "Tapering to a quarter at one end": np.interp(ALONG, (-160, 160), (0.25, 1)),
    "Closing at both ends": np.cos(ALONG / 115),
    "A third as wide, but for 70 px": np.where(np.abs(ALONG - 30) < 35, 1, 1 / 3),
    "Even, with three chips four times as wide": np.where(np.abs(ALONG % 100 - 20) < 1, 4, 1),
}
LARGEST_WIDTHS_PX = (1.5, 3, 6)


def gauged_photo(profile: str) -> tuple[np.ndarray, np.ndarray]:
    """Repeat a profile down a small photo, under a mask in its middle."""
    greys = np.array(profile.split(), float).round().astype(np.uint8)
    rgb = np.tile(greys[:, None], (40, 1, 3))
    return rgb, np.tile(np.abs(np.arange(len(greys)) - len(greys) // 2) <= MASK_PX // 2, (40, 1))


def gauged(path: Path) -> None:
    """Print the errors with the shipped constants, and with both constants fitted without the site that is scored."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    sites = np.array([row["site"] for row in rows])
    mm_per_px = np.array([float(row["mm_per_px"]) for row in rows])
    truth = np.array([float(row["width_mm"]) for row in rows]) / mm_per_px
    photos = [gauged_photo(row["profile"]) for row in rows]

    def read(darkness: float) -> np.ndarray:
        with mock.patch.object(widths, "FLOOR_DARKNESS", darkness):
            return np.array([measure(rgb, {"crack": mask})[0].width_px for rgb, mask in photos])

    def covered(found: np.ndarray, spread: float) -> np.ndarray:
        with mock.patch.object(widths, "SPREAD", spread):
            low, high = np.array([widths.width_interval(width) for width in found]).T
        return (low <= truth) & (truth <= high)

    trials = np.array([read(darkness) for darkness in DARKNESSES])
    errors = np.abs(trials - truth) * mm_per_px
    shipped = read(widths.FLOOR_DARKNESS)
    left_out, left_out_covered, fitted = np.empty(len(rows)), np.empty(len(rows), bool), {}
    for site in [*sorted(set(sites)), "all"]:
        own = sites == site
        best = errors[:, ~own].mean(1).argmin()
        spread = np.quantile((np.abs(trials[best] - truth) / np.sqrt(trials[best]))[~own], 0.9)
        left_out[own], left_out_covered[own] = errors[best, own], covered(trials[best], spread)[own]
        fitted[site] = f"{DARKNESSES[best]:.2f}, {spread:.2f}"
    shipped_errors, shipped_covered = np.abs(shipped - truth) * mm_per_px, covered(shipped, widths.SPREAD)
    print("| Site | Profiles | Gauged, mm | Error, mm | Covered | Left out: error, mm | Covered | Constants fitted |")
    print("|---|---|---|---|---|---|---|---|")
    for site, constants in fitted.items():
        own = (sites == site) | (site == "all")
        gauge = (truth * mm_per_px)[own]
        print(
            f"| {site} | {own.sum()} | {gauge.min():.2f} to {gauge.max():.2f} | {shipped_errors[own].mean():.4f} "
            f"| {shipped_covered[own].mean():.0%} | {left_out[own].mean():.4f} | {left_out_covered[own].mean():.0%} "
            f"| {constants} |"
        )


def rendered_crack(seed: int, width: float | np.ndarray, darkness: float) -> tuple[Defect, float]:
    """Measure a gently winding crack on blurred, noisy, compressed concrete; return it and its true length."""
    rng = np.random.default_rng(seed)
    path = (ALONG + 8j * np.sin(ALONG / 45 + seed)) * np.exp(1j * np.pi * seed / ANGLES)
    crack = Crack(np.column_stack([path.real, path.imag]) + SIDE_PX / 2 + rng.random(2), np.full(len(path), width))
    picture = concrete(rng, SIDE_PX, SIDE_PX)
    covered, mask = coverage([crack], picture.shape)
    rgb = photograph(rng, picture * (1 - darkness * covered[..., None]), rng.uniform(0.6, 1.1), noise=2)
    rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)
    spread = cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    return measure(rgb, {"crack": spread})[0], crack.length_px


def rendered() -> None:
    """Print the worst error over all angles, for a crack as dark as gauged ones and for a paler one."""
    print("| Width, px | Worst width error, px | Worst length error | Worst width error of a pale crack, px |")
    print("|---|---|---|---|")
    for width in RENDERED_WIDTHS_PX:
        dark, pale = ([rendered_crack(seed, width, darkness) for seed in range(ANGLES)] for darkness in (0.9, 0.75))
        off = [max(((defect.width_px or 0) - width for defect, _ in cases), key=abs) for cases in (dark, pale)]
        length = max(((defect.length_px or 0) / true - 1 for defect, true in dark), key=abs)
        print(f"| {width:g} | {off[0]:+.2f} | {length:+.1%} | {off[1]:+.2f} |")


def largest() -> None:
    """Print how the graded width compares with the true largest width of cracks that vary along their length."""
    print("| Crack | Largest width over the true one: median (range) | Covered |\n|---|---|---|")
    for name, shape in SHAPES.items():
        ratios, covered = [], []
        for width, seed in product(LARGEST_WIDTHS_PX, range(ANGLES)):
            defect, _ = rendered_crack(seed, width * shape, 0.9)
            ratios.append(defect.max_width_px / width)
            covered.append(defect.max_width_interval_px[0] <= width <= defect.max_width_interval_px[1])
        print(f"| {name} | {np.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) | {np.mean(covered):.0%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gauged", nargs="?", type=Path)
    if (table := parser.parse_args().gauged) is not None:
        gauged(table)
        print()
    rendered()
    print()
    largest()
