"""Trace the hairlines of `cast-walls`, whose published labels only say which tiles of 256 px are cracked.

The teacher is a crack model, averaged over two scales and a half turn. What it sees in cracked tiles is crack, what
it sees in sound tiles is not, and neither is a straight line that runs through many sound tiles.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import open_sets
from PIL import Image
from tight_labels import disc
from writing import fill_once

from bridgeseg.datasets import Dataset, ReadOptions, Sample, load_sample, read_dataset
from bridgeseg.geometry import paint_onto
from bridgeseg.records import IGNORE, Mask, Region, Rgb
from bridgeseg.segment import Segmenter
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.judging import linked
from bridgeseg.segment.scaling import ProbabilityMap, resized

TILE_PX = 256
SEEN, GLIMPSED = 70, 12  # The teacher's probability, times 255.
LEAST_CRACK_PX = 110  # The diagonal of a trace's box.
MOST_MISTAKE_PX = 350  # A longer crooked line in sound tiles may be a crack that the tile labels miss.
HOLE_PX = 21  # No crack here is this wide, but a tie hole is.
CELL_PX = 8  # Form lines are looked for on a grid this coarse.
LINE_CELLS, LINE_WIDTH_CELLS = 45, 7


def taught(model: Segmenter, rgb: Rgb) -> ProbabilityMap:
    size = rgb.shape[1::-1]
    half = resized(rgb, (size[0] // 2, size[1] // 2))

    def both_ways(picture: Rgb) -> ProbabilityMap:
        turned = cv2.flip(model.predict(cv2.flip(picture, -1))["crack"], -1)
        return cv2.addWeighted(model.predict(picture)["crack"], 0.5, turned, 0.5, 0)

    return cv2.addWeighted(both_ways(rgb), 0.65, resized(both_ways(half), size), 0.35, 0)


def form_lines(mistaken: Mask) -> Mask:
    """Return bands, from edge to edge, along the straight lines that many mistaken pixels lie on."""
    height, width = mistaken.shape
    cells = (resized(mistaken * np.uint8(255), (width // CELL_PX, height // CELL_PX)) > 0).view(np.uint8)
    bands = np.zeros_like(cells)
    while (lines := cv2.HoughLines(cells & ~bands, 1, np.pi / 720, LINE_CELLS)) is not None and len(lines):
        distance, angle = lines.reshape(-1, 2)[0]
        normal, along = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        ends = [tuple((normal * distance + along * reach).astype(int).tolist()) for reach in (-width, width)]
        cv2.line(bands, *ends, 1, LINE_WIDTH_CELLS)
    return cv2.resize(bands, (width, height), interpolation=cv2.INTER_NEAREST) > 0


def traced(probability: ProbabilityMap, tiles: list[str]) -> ProbabilityMap:
    """Return a wall's labels. In a cracked tile, only the surroundings of a traced crack are known to be sound."""
    grid = np.array([[int(flag) for flag in row] for row in tiles], np.uint8)
    cracked, seen = np.kron(grid, np.ones((TILE_PX, TILE_PX), np.uint8)) > 0, probability > SEEN
    on_line = form_lines(seen & ~cracked)
    solid = cv2.erode(seen.view(np.uint8), np.ones((HOLE_PX, HOLE_PX), np.uint8))
    holes = cv2.dilate(solid, np.ones((4 * HOLE_PX, 4 * HOLE_PX), np.uint8)) > 0
    cracks, unclear = np.zeros(seen.shape, np.uint8), np.zeros(seen.shape, np.uint8)
    for trace in linked([Region("", 0, 0, seen & ~on_line & ~holes)], 40):
        left, top, right, bottom = trace.box
        share, size_px = cracked[top:bottom, left:right][trace.mask].mean(), np.hypot(*trace.mask.shape)
        if share > 0.65 and size_px > LEAST_CRACK_PX:
            paint_onto(cracks, trace, 1)
        elif share > 0.1 or size_px > MOST_MISTAKE_PX:
            paint_onto(unclear, trace, 1)
    beside = cv2.dilate(cracks, np.ones((129, 129), np.uint8))
    # The gaps between a crack's dashes are where it is faintest.
    gaps = cv2.morphologyEx(cracks, cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8))
    unclear |= gaps | ((probability > GLIMPSED) & ((beside > 0) | cracked))
    unjudged = (cv2.dilate(unclear, disc(5)) > 0) | (cracked & (beside == 0))
    core = (cracks > 0) & (probability >= cv2.dilate(probability, disc(5)) // 2)
    return np.where(core, np.uint8(1), unjudged * np.uint8(IGNORE))


def traced_walls(model: Segmenter, data: Path, out: Path) -> Dataset:
    walls = open_sets.cast_walls(data, ("crack",))
    tiles = json.loads((data / "cast-walls/tiles.json").read_text())

    def trace(sample: Sample) -> None:
        labels = traced(taught(model, load_sample(sample)[0]), tiles[sample.photo.stem])
        Image.fromarray(labels).save(out / "masks" / f"{sample.photo.stem}.png", compress_level=1)

    with ThreadPoolExecutor(allowed_cores()) as pool:
        fill_once(out, ("crack",), lambda: list(pool.map(trace, walls.samples)))
    dataset = read_dataset(out, ReadOptions(photos=str((data / "cast-walls/images").resolve())))
    splits = {sample.name: sample.split for sample in walls.samples}
    samples = tuple(replace(sample, split=splits[sample.name]) for sample in dataset.samples)
    return replace(dataset, root=walls.root, samples=samples)
