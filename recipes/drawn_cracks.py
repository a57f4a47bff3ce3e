"""Draw one crack onto a picture, in the many ways that real ones look."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from bridgeseg.render.cracks import Crack, coverage, draw_cracks, random_cracks
from bridgeseg.render.distractors import INKS, coat, strokes
from bridgeseg.render.noise import Field, blur, clouds, field, log_uniform, wave

# The shares of the cracks that are drawn in these ways. The rest are open gaps with ragged lips.
LOOKS = {"stained banks": 0.2, "pale filling": 0.05, "dirt filling": 0.17, "open": 0.58}
SMOOTH_SHARE, TICKED_SHARE = 0.3, 0.1


def least_depth(rng: Generator, picture: Field, blur_px: float, noise: float) -> float:
    """Return a crack's contrast, from barely visible to obvious against this picture's own texture."""
    grey = blur(picture.mean(2), max(blur_px, 0.8))
    texture = 1.5 * float(np.median(np.abs(grey - blur(grey, 5))[::4, ::4])) + 0.45 * noise + 0.5
    return log_uniform(rng, 1.5, 12) * texture / max(float(grey.mean()), 30)


def stain_banks(
    rng: Generator, picture: Field, cracks: list[Crack], tones: tuple[float, float], widest_px: float
) -> None:
    """Lay a ragged, grainy band along the cracks: dirt and damp where the tone is negative, lime where positive."""
    shape = picture.shape[:2]
    band = blur(strokes(shape, [crack.points for crack in cracks], log_uniform(rng, 6, widest_px)), 4)
    band = np.clip((band * (1 + 0.4 * clouds(rng, shape, 24, 0.7)) - 0.35) * rng.uniform(1.5, 6), 0, 1)
    tone = rng.uniform(*tones) + rng.uniform(0.02, 0.14) * clouds(rng, shape, 8, 0.9)[..., None]
    picture *= (1 + band[..., None] * (tone + rng.uniform(0, 0.06) * np.array([1, 0.2, -1.2]))).astype(np.float32)


def smoothed(rng: Generator, crack: Crack, width_px: float) -> Crack:
    """Take the finest kinks out of some stretches, as where a crack runs through paint or render."""
    even = gaussian_filter1d(crack.points, log_uniform(rng, 2, 8) + width_px * rng.uniform(0, 1), 0, mode="nearest")
    share = np.clip(0.8 + 0.5 * wave(rng, len(even), 150), 0, 1)[:, None]
    return Crack(crack.points + share * (even - crack.points), crack.widths_px)


def draw_filled(rng: Generator, picture: Field, cracks: list[Crack], depth: float, width_px: float) -> np.ndarray:
    """Draw cracks whose floor is an even grey, with clean lips that are often darker than it; return their mask."""
    shape = picture.shape
    covered, mask = coverage(cracks, shape, 1 + rng.uniform(0.03, 0.15) * clouds(rng, shape, 4 + width_px).clip(-2, 2))
    middle = np.clip(2 * blur(covered, 0.4 + width_px / 5) - 1, 0, 1)
    paler = np.clip(rng.uniform(0, 0.5) + rng.uniform(0, 0.3) * field(rng, shape, 10 + 4 * width_px), 0, 1.1)
    floor = picture.mean() * (1 - depth * (1 - paler * middle)) * (1 + 0.05 * clouds(rng, shape, 6, 0.8))
    picture += covered[..., None] * (floor[..., None] * (1 + rng.normal(0, 0.05, 3)).astype(np.float32) - picture)
    return mask


def tick(rng: Generator, picture: Field, crack: Crack) -> None:
    """Mark a crack with a few short strokes across it, as inspectors do."""
    centres = crack.points[rng.integers(len(crack.points), size=rng.integers(1, 5))]
    reaches = rng.normal(0, log_uniform(rng, 15, 70), centres.shape)
    lines = [np.array([centre - reach, centre + reach]) for centre, reach in zip(centres, reaches, strict=True)]
    cover = strokes(picture.shape, lines, log_uniform(rng, 1, 7)) * np.clip(
        0.8 + 0.3 * field(rng, picture.shape, 3), 0, 1
    )
    coat(picture, cover * rng.uniform(0.3, 0.9), INKS[rng.integers(3)] + rng.normal(0, 12, 3))


def add_crack(rng: Generator, picture: Field, blur_px: float, noise: float, widest_px: float = 45) -> np.ndarray:
    """Draw a crack with its branches, and return their mask."""
    look = rng.choice(list(LOOKS), p=list(LOOKS.values()))
    width_px = log_uniform(rng, 0.6, 4.5) if rng.random() < 0.86 else log_uniform(rng, 4.5, widest_px)
    width_px = log_uniform(rng, 2, 22) if look == "dirt filling" else width_px
    needed = least_depth(rng, picture, blur_px, noise)
    survives = min(1.0, width_px / (2.5 * np.hypot(max(blur_px, 0.8), 0.4)))  # What blur leaves of its contrast.
    if needed / survives > 0.9:
        width_px *= min(2.5, needed / survives / 0.9)
    depth = float(np.clip(needed / survives, min(0.07 + 0.045 * width_px, 0.65), 0.92))
    cracks = random_cracks(rng, picture.shape, width_px)
    if rng.random() < SMOOTH_SHARE * (2 if look == "dirt filling" else 1):
        cracks = [smoothed(rng, crack, width_px) for crack in cracks]
    if rng.random() < TICKED_SHARE:
        tick(rng, picture, cracks[0])
    if look == "dirt filling":
        return draw_filled(rng, picture, cracks, max(min(needed, 0.8), rng.uniform(0.25, 0.7)), width_px)
    if look == "pale filling":
        mask = draw_cracks(rng, shade := np.ones_like(picture), cracks, max(depth, 0.3))
        picture *= 2 - shade
        return mask
    if look == "stained banks":
        stain_banks(rng, picture, cracks, (-0.55, 0.45), widest_px)
        depth = max(depth, rng.uniform(0.3, 0.6))
    return draw_cracks(rng, picture, cracks, depth)
