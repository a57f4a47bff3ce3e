"""Things on a bridge that look like cracks and are not. Each draws on a picture in place."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from bridgeseg.render.noise import Field, Path, blur, clouds, field, log_uniform, walk, wave

SUBPIXEL_BITS = 4
INKS = ((20, 20, 25), (45, 45, 50), (170, 30, 40), (30, 50, 140), (230, 210, 60), (240, 240, 235), (220, 110, 30))


def strokes(shape: tuple[int, ...], paths: list[Path], width_px: float) -> Field:
    """Return (H, W) from 0 to 1, where the paths are drawn."""
    canvas = np.zeros(shape[:2], np.uint8)
    points = [np.round(path * 2**SUBPIXEL_BITS).astype(np.int32) for path in paths]
    cv2.polylines(canvas, points, False, 255, max(1, round(width_px)), cv2.LINE_AA, SUBPIXEL_BITS)
    return canvas * np.float32(min(width_px, 1) / 255)


def anywhere(rng: Generator, shape: tuple[int, ...]) -> Path:
    return rng.uniform(0, 1, 2) * shape[1::-1]


def curve(
    rng: Generator, shape: tuple[int, ...], length_px: int | np.integer, bend: float, heading: float | None = None
) -> Path:
    """Return a smooth curve centred somewhere in the picture; `bend` is its typical turn per pixel, in radians."""
    turns = np.cumsum(bend * wave(rng, int(length_px), rng.uniform(30, 120)))
    path = walk(np.zeros(2), turns + (rng.uniform(0, 2 * np.pi) if heading is None else heading))
    return path - path[length_px // 2] + anywhere(rng, shape)


def coat(picture: Field, cover: Field, colour: np.ndarray) -> None:
    picture += np.clip(cover, 0, 1)[..., None] * (colour.astype(np.float32) - picture)


def emboss(rng: Generator, picture: Field, groove: Field, depth: float, reach_px: int) -> None:
    """Darken the groove, and often light one of its sides."""
    lit = np.roll(groove, tuple(rng.choice([-reach_px, reach_px], 2)), (0, 1)) * rng.choice([0, rng.uniform(0.2, 0.9)])
    picture *= np.maximum(1 + depth * (lit.astype(np.float32) * (1 - groove) * 0.6 - groove), 0.03)[..., None]


def formwork(rng: Generator, picture: Field) -> None:
    """Straight, broken seams between boards, with a step in tone across each."""
    shape, reach = picture.shape, int(np.hypot(*picture.shape[:2]) * 2)
    heading = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.03)
    for _ in range(rng.integers(1, 5)):
        angle, width_px = heading + rng.normal(0, 0.004) + rng.choice([0, 0, 0, np.pi / 2]), log_uniform(rng, 0.8, 7)
        line = curve(rng, shape, reach if rng.random() < 0.8 else reach // 6, 0, angle)
        across = np.array([-np.sin(angle), np.cos(angle)])
        line += (wave(rng, len(line), rng.uniform(3, 25)) * rng.uniform(0, 0.35 + width_px * 0.08))[:, None] * across
        side = np.zeros(shape[:2], np.float32)
        cv2.fillPoly(side, [np.vstack([line[::8], line[[-1, 0]] + across * reach]).astype(np.int32)], 1)
        if len(line) == reach:
            picture *= 1 + blur(side, 1)[..., None] * rng.normal(0, 0.045)
        lines = [line + across * offset for offset in (0, *rng.normal(0, 5 + 2 * width_px, rng.poisson(0.5)))]
        broken = 0.7 + rng.uniform(0.1, 0.6) * (field(rng, shape, rng.uniform(2, 8)) + field(rng, shape, 40))
        groove = strokes(shape, lines, width_px)
        if rng.random() < 0.5:
            picture *= 1 + blur(groove, rng.uniform(2, 8))[..., None] * rng.uniform(-0.5, 0.4)
        emboss(rng, picture, groove * np.clip(broken, 0, 1), log_uniform(rng, 0.12, 0.8), int(width_px / 2) + 1)


def rough_seam(rng: Generator, picture: Field) -> None:
    """A fin or a grout leak between two forms: a straight band whose broken edges each look like a crack."""
    shape, width_px = picture.shape, log_uniform(rng, 4, 40)
    heading = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.03)
    band = blur(strokes(shape, [curve(rng, shape, int(np.hypot(*shape[:2]) * 2), 0, heading)], width_px), width_px / 3)
    ragged = rng.uniform(0.1, 0.45) * clouds(rng, shape, 4 + width_px, rng.uniform(0.5, 0.8))
    relief = np.clip((band * (1 + ragged + rng.uniform(0, 0.3) * field(rng, shape, 90)) - 0.5) * 12, 0, 1)
    picture *= 1 + (relief * (rng.normal(0, 0.08) + rng.uniform(0, 0.1) * clouds(rng, shape, 8, 0.9)))[..., None]
    step_px = rng.choice([-1, 1], 2) * rng.integers(1, 3 + int(width_px) // 10, 2)
    edge = relief - np.roll(relief, tuple(step_px), (0, 1))
    shade = np.maximum(edge, 0) + rng.uniform(-0.5, 1) * np.maximum(-edge, 0)  # The far edge is lit, or dirty too.
    shade *= np.clip(0.8 + 0.4 * field(rng, shape, rng.uniform(6, 60)), 0, 1)
    picture *= 1 - (log_uniform(rng, 0.15, 0.75) * shade)[..., None]


def joint(rng: Generator, picture: Field) -> None:
    """A wide, straight gap with slightly chipped lips."""
    shape, width_px = picture.shape, log_uniform(rng, 3, 50)
    gap = strokes(shape, [curve(rng, shape, int(np.hypot(*shape[:2]) * 2), rng.choice([0, 1e-4]))], width_px)
    gap = np.clip((blur(gap, 1.5) - 0.5 + rng.uniform(0, 0.15) * clouds(rng, shape, 12)) * 4 + 0.5, 0, 1) * (gap > 0)
    emboss(rng, picture, gap, rng.uniform(0.3, 0.95), int(width_px / 4) + 1)


def scratches(rng: Generator, picture: Field) -> None:
    """Trowel, brush and scrape marks: many short, smooth, nearly parallel lines."""
    heading, bend, spread = rng.uniform(0, np.pi), log_uniform(rng, 1e-4, 4e-3), log_uniform(rng, 0.01, 0.6)
    lines = [
        curve(rng, picture.shape, rng.integers(20, 300), bend, rng.normal(heading, spread))
        for _ in range(int(log_uniform(rng, 1, 60)))
    ]
    marks = strokes(picture.shape, lines, rng.uniform(0.7, 2.5)) * np.clip(0.7 + field(rng, picture.shape, 20), 0, 1)
    emboss(rng, picture, marks, rng.choice([-1, 1, 1]) * log_uniform(rng, 0.06, 0.35), 1)


def scribble(rng: Generator, picture: Field) -> None:
    """Pen, chalk or spray paint."""
    shape, width_px = picture.shape, log_uniform(rng, 1, 36)
    bend = log_uniform(rng, 0.002, 0.05) / (1 + width_px / 12)
    lines = [curve(rng, shape, rng.integers(40, 500), bend) for _ in range(rng.integers(1, 5))]
    cover = blur(strokes(shape, lines, width_px), 0.3 + width_px * rng.choice([0.02, rng.uniform(0.1, 0.4)]))
    cover *= np.clip(1 + rng.choice([0.05, 0.3, 0.8]) * field(rng, shape, rng.uniform(1, 4)), 0, 1)
    coat(picture, cover * rng.uniform(0.5, 1), INKS[rng.integers(len(INKS))] + rng.normal(0, 12, 3))


def writing(rng: Generator, picture: Field) -> None:
    """Inspectors' notes, labels and date stamps."""
    canvas = np.zeros(picture.shape[:2], np.uint8)
    text = "".join(rng.choice(list("0123456789.,/-mm ABKMNSWXZ"), rng.integers(2, 11)))
    size, (x, y) = log_uniform(rng, 0.5, 5), anywhere(rng, picture.shape) * (0.6, 1)
    cv2.putText(canvas, text, (int(x), int(y)), int(rng.integers(8)), size, 255, int(rng.integers(1, 4)), cv2.LINE_AA)
    rows, columns = np.indices(canvas.shape, np.float32)
    shake = rng.uniform(0, 1.5) * size
    moved = [axis + shake * field(rng, canvas.shape, 15 * size) for axis in (columns, rows)]
    cover = cv2.remap(canvas, *moved, cv2.INTER_LINEAR) * np.float32(rng.uniform(0.5, 1) / 255)
    coat(picture, cover, INKS[rng.integers(len(INKS))] + rng.normal(0, 12, 3))


def cables(rng: Generator, picture: Field) -> None:
    """Wires, ropes or stalks in front of the surface, with their shadows."""
    shape, width_px = picture.shape, log_uniform(rng, 1, 14)
    count, reach = rng.choice([1, 1, 2, 12]), int(np.hypot(*shape[:2]) * 1.5)
    lines = [curve(rng, shape, reach // min(count, 6), log_uniform(rng, 3e-4, 6e-3)) for _ in range(count)]
    cover = strokes(shape, lines, width_px)
    shadow = blur(np.roll(cover, tuple(rng.integers(-15, 16, 2)), (0, 1)), rng.uniform(0.8, 5))
    picture *= 1 - shadow[..., None] * rng.uniform(0, 0.6)
    coat(picture, cover, log_uniform(rng, 10, 160) * (1 + rng.normal(0, 0.15, 3)))


def drips(rng: Generator, picture: Field) -> None:
    """Soft streaks of water, rust or lime running down."""
    shape, width_px = picture.shape, log_uniform(rng, 2, 30)
    lines = [curve(rng, shape, rng.integers(80, 700), 6e-4, np.pi / 2) for _ in range(rng.integers(1, 9))]
    lines = [line + wave(rng, len(line), 40)[:, None] * (rng.uniform(0, 2), 0) for line in lines]
    cover = blur(strokes(shape, lines, width_px), 0.8 + width_px * rng.uniform(0.1, 0.5))
    cover *= np.clip(0.7 + 0.4 * field(rng, shape, 4, 50), 0, 1) * rng.uniform(0.2, 0.8)
    coat(picture, cover, np.array(((40, 40, 38), (130, 75, 30), (235, 235, 228), (70, 75, 40))[rng.integers(4)]))


def patches(rng: Generator, picture: Field) -> None:
    """Paint, damp, repairs or shade: a ragged edge with no gap along it."""
    level = clouds(rng, picture.shape, log_uniform(rng, 16, 400), rng.uniform(0.3, 0.7)) - rng.uniform(0, 1.5)
    cover = blur((level > 0).astype(np.float32), log_uniform(rng, 0.4, 4))
    picture *= 1 + cover[..., None] * (rng.uniform(-0.55, 0.3) + rng.normal(0, 0.02, 3)).astype(np.float32)


def pores(rng: Generator, picture: Field) -> None:
    """Blowholes and pits."""
    shape, size_px = picture.shape, log_uniform(rng, 2, 14)
    level = clouds(rng, shape, size_px * 2, 0.45) + 0.3 * field(rng, shape, 80) - rng.uniform(1.9, 2.9)
    emboss(rng, picture, np.clip(level * 5, 0, 1), rng.uniform(0.25, 0.85), 1 + int(size_px / 5))


DISTRACTORS: dict[Callable[[Generator, Field], None], float] = {  # Each with its probability in a picture.
    patches: 0.35,
    pores: 0.55,
    formwork: 0.5,
    scratches: 0.2,
    drips: 0.2,
    joint: 0.12,
    scribble: 0.25,
    writing: 0.12,
    cables: 0.1,
}


def add_distractors(rng: Generator, picture: Field) -> None:
    for draw, probability in DISTRACTORS.items():
        if rng.random() < probability:
            draw(rng, picture)
