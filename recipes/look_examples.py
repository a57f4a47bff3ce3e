"""What the second look learns from: the crack model's candidates in labelled photos, with DINOv2's features."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import open_sets
from crack_windows import reduced
from drawn_cracks import add_crack
from finishes import board_seams, flakes, spray, stipple
from handwriting import handwriting
from numpy.random import Generator
from traced_walls import traced_walls

from bridgeseg.datasets import ReadOptions, Sample, load_sample
from bridgeseg.media.pixels import Pyramid
from bridgeseg.records import IGNORE, Region, Rgb
from bridgeseg.render import distractors
from bridgeseg.render.damage import leak, lime
from bridgeseg.render.surface import photograph
from bridgeseg.segment import Segmenter
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.judging import pixels_of, proposed, region_of
from bridgeseg.segment.scaling import ProbabilityMap
from bridgeseg.segment.second_look import Looker, opinions_on, places_of, wide_view
from bridgeseg.training.config import Augment
from bridgeseg.training.lighting import recolour

CRACK = ("crack",)
NEAR_PX = 11  # The side of the square round a labelled pixel in which a candidate is on the label.
MARKED_SIDE_PX = 1000
BLUR_PX, NOISE = 0.6, 1.5
STAINS = (distractors.drips, distractors.patches, distractors.pores, leak, lime, flakes, spray, stipple)
MARKS = (
    *(distractors.scribble, handwriting, board_seams) * 2,
    *(distractors.writing, distractors.formwork, distractors.rough_seam, distractors.scratches, distractors.cables),
)
MARKED_VIEWS = 3  # Of each large photo.


@dataclass(frozen=True)
class Example:
    """One photo, kept small: only its candidates' pixels and the patches under them."""

    family: str  # Of sets that look alike.
    name: str
    shape: tuple[int, int]
    candidates: list[np.ndarray]  # The pixels (x, y) of each.
    marks: list[np.ndarray]  # Likewise of drawn lines that are no cracks, whether or not the model saw them.
    probabilities: np.ndarray  # The crack model's plane at those pixels, in the same order.
    truth: np.ndarray  # Likewise: 0, 1 or IGNORE.
    grid: tuple[int, int]  # Rows and columns of patches.
    patches: np.ndarray  # The flat indices of those that are kept, ascending.
    features: np.ndarray
    grey: np.ndarray  # The wide view.

    @property
    def kind(self) -> str:
        return f"marked {self.family}" if self.marks else self.family

    def spread(self, values: np.ndarray) -> ProbabilityMap:
        """Return `probabilities` or `truth` as a plane."""
        plane, (x, y) = np.zeros(self.shape, np.uint8), np.concatenate(self.candidates + self.marks).T
        plane[y, x] = values
        return plane


def patches_of(pixels: np.ndarray, shape: tuple[int, ...], grid: tuple[int, ...]) -> np.ndarray:
    x, y = places_of(pixels, shape).astype(int).T
    return y * grid[1] + x


def example(
    family: str,
    name: str,
    photo: tuple[Rgb, ProbabilityMap, list[Region]],
    model: Segmenter,
    rule: DetectionRule,
    looker: Looker,
) -> Example | None:
    rgb, labels, marks = photo
    plane = model.predict(rgb)["crack"]
    candidates = list(proposed("crack", plane > round(rule.threshold * 255), plane, rule))
    near, square = np.zeros_like(labels), np.ones((NEAR_PX, NEAR_PX), np.uint8)
    for value in IGNORE, 1:
        near[cv2.dilate((labels == value).view(np.uint8), square) > 0] = value
    candidates = [each for each in candidates if (near[*pixels_of(each).T[::-1]] != IGNORE).mean() > 0.5]
    if not candidates + marks:
        return None
    features = opinions_on(view := wide_view(Pyramid(rgb)), rgb.shape, candidates + marks, looker)
    pixels, grid = [pixels_of(each) for each in candidates + marks], features.shape[:2]
    x, y = (every := np.concatenate(pixels)).T
    patches = np.unique(patches_of(every, rgb.shape, grid))
    kept = features.reshape(-1, features.shape[2])[patches].astype(np.float16)
    split, grey = len(candidates), cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    return Example(
        family, name, plane.shape, pixels[:split], pixels[split:], plane[y, x], near[y, x], grid, patches, kept, grey
    )


def marked(rng: Generator, rgb: Rgb, labels: ProbabilityMap) -> tuple[Rgb, ProbabilityMap, list[Region]]:
    """Stain a piece of a wall, crack it, and draw pen, paint, seams and cables on it."""
    top, left = (rng.integers(max(1, side - MARKED_SIDE_PX)) for side in labels.shape)
    window = np.s_[top : top + MARKED_SIDE_PX, left : left + MARKED_SIDE_PX]
    picture, labels, marks = rgb[window].astype(np.float32), labels[window].copy(), []
    for index in rng.choice(len(STAINS), 3):
        STAINS[index](rng, picture)
        if STAINS[index] is stipple:  # The wall's own cracks may or may not show through.
            labels[labels == 1] = IGNORE
    for _ in range(rng.integers(1, 3)):
        labels[add_crack(rng, picture, BLUR_PX, NOISE, widest_px=70)] = 1
    for index in rng.choice(len(MARKS), 2):
        before = picture[..., 1].copy()
        MARKS[index](rng, picture)
        if len(darker := np.argwhere(before - picture[..., 1] > 25)) > 100:
            marks.append(region_of("crack", darker[:, ::-1].astype(np.int32)))
    return photograph(rng, picture, BLUR_PX, NOISE), labels, marks


def views(sample: Sample, rng: Generator) -> Iterator[tuple[Rgb, ProbabilityMap, list[Region]]]:
    """Yield a photo and, if it is large, a turned and recoloured half-size copy, plain and marked."""
    rgb, planes = load_sample(sample)
    labels, folders = planes["crack"], sample.photo.parts
    if "wall-cracks" in folders:  # These labels miss side cracks, so only what they mark is known.
        labels = np.where(labels == 1, np.uint8(1), np.uint8(IGNORE))
    yield rgb, labels, []
    if min(labels.shape) >= 1400:
        rgb, labels = (np.ascontiguousarray(each.swapaxes(0, 1)) for each in reduced(rgb, labels, 0.5))
        rgb = recolour(rng, rgb, Augment(hsv=(0.1, 0.8, 0), lighting=1.2))
        yield rgb, labels, []
        yield from (marked(rng, rgb, labels) for _ in range(MARKED_VIEWS))
    elif "tunnel-tiles" in folders and rng.random() < 0.4:
        # Their leaks and dirt hold few cracks, and a crack in them is no less real.
        yield marked(rng, rgb, labels)


def families(data: Path, model: Segmenter, traces: Path) -> dict[str, list[Sample]]:
    """Return the photos by kind. No test split is among them."""

    def read(name: str) -> list[Sample]:
        return [each for each in open_sets.read(data, name, ReadOptions(keep=CRACK)).samples if each.split != "test"]

    def sound(folder: str) -> list[Sample]:
        return list(open_sets.unlabelled(data / folder, CRACK).samples)

    drawn = (open_sets.model_labelled(data, name, CRACK) for name in ("steel-bridges", "rebar-boxes"))
    bridges, rebar = ([each for each in dataset.samples if each.split != "test"] for dataset in drawn)
    plain = open_sets.sound_surfaces(data, CRACK).split("train") + sound("textures/sound") + sound("textures/other")
    return {
        "walls": [*traced_walls(model, data, traces).samples, *sound("cast-walls/lines")],
        "tunnels": read("tunnel-photos") + read("tunnel-tiles"),
        "bridges": bridges[::2] + rebar + read("concrete-damage"),
        "close-ups": read("fine-cracks") + read("deck-cracks")[::8] + read("wall-cracks")[::4] + plain,
    }


def examples(data: Path, model: Segmenter, rule: DetectionRule, looker: Looker, traces: Path) -> Iterator[Example]:
    rng = np.random.default_rng(0)
    for family, samples in families(data, model, traces).items():
        for sample in samples:
            for photo in views(sample, rng):
                if found := example(family, sample.name, photo, model, rule, looker):
                    yield found
