"""Cut real cracks, spalls, rust and sound surfaces out of the public photos, for the cable simulator to wrap."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from bridgeseg.cable.simulator.swatches import Cutout, Swatches
from bridgeseg.datasets import ReadOptions, load_sample, read_dataset
from bridgeseg.geometry import regions_of
from bridgeseg.media.photo import read_photo
from bridgeseg.records import Region, Rgb

WINDOW_PX = 384  # Long cracks are cut into pieces of this size.
LEAST_LINE_PX, LEAST_PATCH_PX = 110, 40
LEAST_DARKNESS = 0.2  # As a share of the surface's brightness. A fainter crack is mostly its wall's grain.
STRAIGHT = 0.06  # No set labels scratches, so cracks whose spread across is below this share of that along serve.
MOST_PHOTOS = 120  # Of one set.


def read_swatches(data: Path) -> Swatches:
    lines, spalls, stains = list[Cutout](), list[Cutout](), list[Cutout]()
    for name in "fine-cracks", "tunnel-tiles", "steel-bridges":
        for sample in read_dataset(data / name, ReadOptions()).split("train")[:MOST_PHOTOS]:
            rgb, labels = load_sample(sample)
            lines += _lines(rgb, labels["crack"] == 1) if "crack" in labels else []
            for label, patches in ("spalling", spalls), ("corrosion", spalls), ("leakage", stains):
                patches.extend(_patches(rgb, regions_of(label, labels[label] == 1)) if label in labels else [])
    photos = [*data.glob("textures/sound/*.jpg"), *data.glob("sound-surfaces/deck_*.jpg")]
    return Swatches(
        surfaces=[_grain(read_photo(path)) for path in sorted(photos)],
        cracks=[line for line in lines if not _is_straight(line)],
        scratches=[line for line in lines if _is_straight(line)],
        spalls=spalls,
        attachments=stains,
    )


def _grain(rgb: Rgb) -> np.ndarray:
    """Return a surface's detail at unit spread, with pits and form lines cut back to what a sound sheath may have."""
    grey = rgb[:1024, :1024].mean(axis=2, dtype=np.float32)
    detail = grey - cv2.blur(grey, (101, 101))
    return (detail / detail.std()).clip(-3, 3)


def _lines(rgb: Rgb, drawn: np.ndarray) -> Iterator[Cutout]:
    for top in range(0, drawn.shape[0], WINDOW_PX):
        for left in range(0, drawn.shape[1], WINDOW_PX):
            window = np.s_[top : top + WINDOW_PX, left : left + WINDOW_PX]
            for region in regions_of("crack", np.ascontiguousarray(drawn[window]), left, top):
                if max(region.mask.shape) >= LEAST_LINE_PX and (line := _line(rgb, region)) is not None:
                    yield line


def _line(rgb: Rgb, region: Region) -> Cutout | None:
    """Lift a crack off its wall. It covers a pixel by half where that is half as dark as the crack's middle."""
    left, top, right, bottom = region.box
    grey = cv2.GaussianBlur(rgb[top:bottom, left:right, 1].astype(np.float32), (0, 0), 0.7)
    wall = cv2.blur(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((21, 21))), (9, 9))
    band = cv2.dilate(region.mask.view(np.uint8), np.ones((3, 3)))
    darkness = (1 - grey / (wall + 1)).clip(0) * band
    middle = cv2.blur(cv2.dilate(darkness, np.ones((11, 11))), (3, 3))
    faint, darkest = np.percentile(middle[region.mask], [25, 85])
    if faint < LEAST_DARKNESS:
        return None
    cover = ((darkness / (middle + 1e-3) - 0.3) / 0.6).clip(0, 1)
    return (255 * np.dstack([(middle / darkest).clip(0.6, 1), cover])).astype(np.uint8)


def _is_straight(line: Cutout) -> bool:
    across, along = np.sqrt(np.linalg.eigvalsh(np.cov(np.nonzero(line[..., -1] > 127))))
    return bool(across < STRAIGHT * along)


def _patches(rgb: Rgb, regions: Iterable[Region]) -> Iterator[Cutout]:
    for region in regions:
        left, top, right, bottom = region.box
        if min(region.mask.shape) >= max(LEAST_PATCH_PX, max(region.mask.shape) / 3) and region.mask.mean() > 0.35:
            cutout = np.dstack([rgb[top:bottom, left:right], region.mask * np.uint8(255)])
            zoom = min(1, 256 / max(region.mask.shape))
            yield cv2.resize(cutout, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
