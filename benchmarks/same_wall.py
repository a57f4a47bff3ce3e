"""Whether the same wall gives the same answer: python benchmarks/same_wall.py PHOTOS... [--views FIRST OTHER...]

PHOTOS are folders. Each photo is compared with a mirrored, a shifted and a brighter copy: once under its own mask,
moved with it, which leaves only the measuring, and once under the masks that the network finds in the copies.
--views are photos of one crack. Each is placed on an earlier one, and its width is given in the first one's pixels.
--further also reduces each of PHOTOS, as if it were taken from further away.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from bridgeseg import load_model
from bridgeseg.geometry import paint, transformed
from bridgeseg.measuring import measure_regions
from bridgeseg.media.photo import read_photo
from bridgeseg.placing import describe, overlap_of
from bridgeseg.records import Defect, Region, Rgb
from bridgeseg.segment import Segmenter

SHIFT_PX = 3
MIN_LENGTH_PX = 100
SAME_CRACK_IOU = 0.5
SAME_LINE_PX = 15  # In the first view.
REDUCTIONS, LENS_BLUR_PX, MIN_REDUCED_SPAN_PX = (4, 8), 0.5, 400

Finder = Callable[[Rgb], list[Region]]


def copies(rgb: Rgb, regions: list[Region]) -> Iterator[tuple[Rgb, list[Region]]]:
    """Yield the mirrored, the shifted and the brighter copy, each with the photo's regions moved onto it."""
    width = rgb.shape[1]
    yield cv2.flip(rgb, 1), [Region(one.label, width - one.box[2], one.y, one.mask[:, ::-1]) for one in regions]
    yield np.ascontiguousarray(rgb[SHIFT_PX:, SHIFT_PX:]), [shifted(one) for one in regions]
    yield cv2.convertScaleAbs(rgb, alpha=1.15), regions


def shifted(region: Region) -> Region:
    x, y = region.x - SHIFT_PX, region.y - SHIFT_PX
    return Region(region.label, max(x, 0), max(y, 0), region.mask[max(-y, 0) :, max(-x, 0) :])


def iou(one: Region, other: Region) -> float:
    left, top = np.maximum(one.box[:2], other.box[:2])
    right, bottom = np.minimum(one.box[2:], other.box[2:])
    if left >= right or top >= bottom:
        return 0.0
    first, second = (each.mask[top - each.y : bottom - each.y, left - each.x : right - each.x] for each in (one, other))
    common = np.count_nonzero(first & second)
    return common / (np.count_nonzero(one.mask) + np.count_nonzero(other.mask) - common)


def change(before: list[Defect], after: list[Defect]) -> np.ndarray:
    """Return the relative change of the total length and of the largest width."""
    old, new = (
        (sum(one.length_px or 0 for one in cracks), max((one.max_width_px or 0 for one in cracks), default=0))
        for cracks in (before, after)
    )
    return np.abs(np.divide(new, old) - 1)


def invariance(find: Finder, paths: list[Path]) -> None:
    changes = defaultdict(list)
    for path in paths:
        rgb = read_photo(path)
        cracks = measure_regions(rgb, regions := find(rgb))
        long = [n for n, crack in enumerate(cracks) if crack.width_px and (crack.length_px or 0) >= MIN_LENGTH_PX]
        for copy, moved in copies(rgb, regions) if long else ():
            found = find(copy)
            same_mask, own_mask = measure_regions(copy, moved), measure_regions(copy, found)
            changes["a photo's cracks together, under the network's masks"].append(change(cracks, own_mask))
            for n in long:
                changes["one crack, under the same mask"].append(change([cracks[n]], [same_mask[n]]))
                overlaps = [iou(moved[n], region) for region in found]
                if max(overlaps, default=0) > SAME_CRACK_IOU:
                    twin = own_mask[int(np.argmax(overlaps))]
                    changes["one crack, under the network's masks"].append(change([cracks[n]], [twin]))
    print("| Nine in ten are within | Pairs | Length | Largest width |\n|---|---|---|---|")
    for name, values in sorted(changes.items()):
        length, width = np.quantile(values, 0.9, axis=0)
        print(f"| {name} | {len(values)} | {length:.1%} | {width:.1%} |")


def repeat_views(find: Finder, paths: list[Path]) -> None:
    """Print the widths of the crack that covers most, in each view, of the first view's largest crack."""
    tables, line, frame = defaultdict(dict), None, None
    for path, rgb, to_first in placed_views(paths):
        regions = find(rgb)
        if line is None:
            mask = paint([max(regions, key=lambda region: np.count_nonzero(region.mask))], rgb.shape[:2])
            line, frame = np.argwhere(mask)[::20, ::-1], np.ones(mask.shape, np.uint8)
        in_first = cv2.warpPerspective(frame, to_first, rgb.shape[1::-1], flags=cv2.WARP_INVERSE_MAP) > 0
        cut = [replace(one, mask=one.mask & in_first[one.y : one.box[3], one.x : one.box[2]]) for one in regions]
        for title, own in {"As listed": regions, "Only the stretch in the first view": cut}.items():
            cracks = [crack for crack in measure_regions(rgb, own) if crack.width_px]
            crack = max(cracks, key=lambda crack: shared(crack, to_first, line), default=None)
            if crack and shared(crack, to_first, line):
                tables[title][path.stem] = widths_in_first(crack, to_first)
            else:
                print(f"{path.stem}: the crack is not in view, or not found")
    for title, table in tables.items():
        print(f"| {title} | Scale | Width | Interval | Largest width | Interval |\n|---|---|---|---|---|---|")
        for name, (scale, widths) in table.items():
            text = " | ".join(f"{width:.1f} | {low:.1f} to {high:.1f}" for width, low, high in widths)
            print(f"| {name} | {scale:.2f} | {text} |")
        pairs = combinations((widths for _, widths in table.values()), 2)
        meet = [np.maximum(a[:, 1], b[:, 1]) <= np.minimum(a[:, 2], b[:, 2]) for a, b in pairs]
        print(f"Of {len(meet)} pairs, the intervals of the width and the largest width overlap in {np.sum(meet, 0)}")


def placed_views(paths: list[Path]) -> Iterator[tuple[Path, Rgb, np.ndarray]]:
    """Yield each photo that can be placed on an earlier one, with its homography onto the first."""
    placed = []
    for path in paths:
        rgb = read_photo(path)
        view = describe(rgb, rgb.shape[1::-1])
        links = (onward @ link.matrix for seen, onward in placed if (link := overlap_of(("a", "b"), view, seen)))
        if (to_first := next(links, None) if placed else np.eye(3)) is None:
            print(f"{path.stem}: not placed")
        else:
            placed.append((view, to_first))
            yield path, rgb, to_first


def widths_in_first(crack: Defect, to_first: np.ndarray) -> tuple[float, np.ndarray]:
    """Return a view's scale, and its median and largest width, each with its interval, in the first view's pixels."""
    square = transformed(to_first, np.concatenate(crack.centreline).mean(0) + np.array([(0, 0), (1, 0), (0, 1)]))
    scale = abs(np.linalg.det(square[1:] - square[0])) ** 0.5
    widths = (crack.width_px, *crack.width_interval_px), (crack.max_width_px, *crack.max_width_interval_px)
    return scale, np.multiply(widths, scale)


def further_away(find: Finder, paths: list[Path]) -> None:
    """Print how often a reduced photo's intervals hold the widths that the photo itself gives."""
    held = defaultdict(list)
    for path in paths:
        rgb = read_photo(path)
        regions = [region for region in find(rgb) if max(region.mask.shape) > MIN_REDUCED_SPAN_PX]
        near = measure_regions(rgb, regions)
        for factor in REDUCTIONS:
            far = cv2.resize(rgb, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            far = cv2.GaussianBlur(far, (0, 0), LENS_BLUR_PX)
            masks = [
                cv2.resize(paint([one], rgb.shape) * np.uint8(255), far.shape[1::-1], interpolation=cv2.INTER_AREA) > 0
                for one in regions
            ]
            for true, seen in zip(
                near, measure_regions(far, [Region("crack", 0, 0, mask) for mask in masks]), strict=True
            ):
                if true.width_px and seen.width_px:
                    low, high = factor * np.array([seen.width_interval_px, seen.max_width_interval_px]).T
                    widths = np.array([true.width_px, true.max_width_px])
                    held[factor].append((low <= widths) & (widths <= high))
    print("| Reduced | Cracks | Width held | Largest width held |\n|---|---|---|---|")
    for factor, own in held.items():
        print("| {} times | {} | {:.0%} | {:.0%} |".format(factor, len(own), *np.mean(own, 0)))


def shared(crack: Defect, to_first: np.ndarray, line: np.ndarray) -> int:
    """Count the points of the first view's crack that lie beside this one."""
    points = transformed(to_first, np.concatenate(crack.centreline))
    return int((np.linalg.norm(line[:, None] - points, axis=2).min(1) < SAME_LINE_PX).sum())


def crack_finder() -> Finder:
    """Return the default crack model, without the area model's cost."""
    segmenter = Segmenter([model for model in load_model("default").models if "crack" in model.card.rules])
    return lambda rgb: [region for region in segmenter.find(rgb) if region.label == "crack"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--views", nargs="+", type=Path)
    parser.add_argument("--further", action="store_true")
    arguments = parser.parse_args()
    if photos := sorted(path for folder in arguments.folders for path in folder.rglob("*.jpg")):
        (further_away if arguments.further else invariance)(crack_finder(), photos)
    if arguments.views:
        repeat_views(crack_finder(), arguments.views)
