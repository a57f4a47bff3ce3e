"""A second family of simulated climbs, which shares no drawing code with the frames that train the model.

The package's simulator paints shading straight onto the sheath. Here the sheath has a height and an albedo, made of
filtered spectra and Pillow's shapes, and a lamp lights it. It also has what training never shows: corrugation,
forked cracks, bundles of scratches and splashes.
"""

import math
from pathlib import Path

import cv2
import msgspec
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import fft, ndimage

from bridgeseg.cable.simulator.surface import TrueDefect
from bridgeseg.media.video import write_video

MM = 0.2  # The side of a texel.
LEAD_MM = 100  # Of sheath before the first frame's middle and after the last one's.
WIDTH, HEIGHT, FOCAL_PX, DISTANCE_MM, SPEED_MM_S = 960, 540, 700, 120, 133
PAINTS = ((232, 230, 224), (38, 38, 41), (205, 207, 210), (52, 50, 48), (28, 58, 120), (150, 40, 32), (214, 180, 60))
FINISHES = ("plain", "fillets", "lettering", "corrugated", "brushed", "indented")
PATCH_PX = 640  # Each defect is drawn in a square of this side.


def spectral_noise(rng, shape, slope, stretch=1.0):
    """Return noise of unit spread whose amplitude falls with frequency to the power `slope`."""
    along, around = fft.fftfreq(shape[0]).astype("f")[:, None] * stretch, fft.rfftfreq(shape[1]).astype("f")
    amplitude = (np.hypot(along, around) + 0.004) ** -slope
    noise = fft.irfft2(fft.rfft2(rng.standard_normal(shape, "f")) * amplitude, shape)
    return noise / noise.std()


def sound_sheath(rng, paint, finish, shape):
    """Return the albedo (rows, columns, 3) and the height in mm."""
    along, around = (np.arange(side, dtype="f") * MM for side in shape)
    along, girth = along[:, None], shape[1] * MM
    stretch = rng.uniform(8, 25) if finish == "brushed" else rng.uniform(1, 2)
    grain, soot = spectral_noise(rng, shape, rng.uniform(0.5, 1.1), stretch), spectral_noise(rng, shape, 1.9, 3)
    tone = rng.uniform(3, 9) * grain + rng.uniform(0, 14) * np.tanh(soot) * (0.4 + max(paint) / 400)
    height = 0.004 * grain
    if finish == "fillets":
        off = (around - along * girth / rng.uniform(400, 700)) % (girth / 2) - girth / 4
        height += np.sqrt((rng.uniform(1, 2.2) ** 2 - off**2).clip(0))
    elif finish == "corrugated":
        height += 0.5 * np.sin(along * math.tau / rng.uniform(18, 40)) ** 9
    elif finish == "indented":
        height -= 0.7 * (np.sin(along / 4.3) * np.sin(around * math.tau * 16 / girth) - 0.7).clip(0) / 0.3
    elif finish == "lettering":
        line = Image.new("L", (shape[0], 60))
        words = "PE100 SDR17 160 x 9.5 EN 12201 LOT 0419   " * 30
        ImageDraw.Draw(line).text((0, 5), words, 255, ImageFont.load_default(int(rng.integers(26, 44))))
        tone[:, 900:960] += np.asarray(line).T / 255 * (-90 if max(paint) > 130 else 90)
    if rng.random() < 0.5:  # A butt weld's double bead.
        height += 0.8 * np.exp(-((np.abs(along - rng.uniform(0.2, 0.8) * along.max()) - 2) ** 2) / 2.5)
    return np.array(paint, "f") + tone[..., None], height


def jagged(rng, start, end):
    """Return a line that is broken by displacing its midpoints, again and again."""
    points = np.array([start, end], complex)
    for _ in range(5):
        middles = (points[1:] + points[:-1]) / 2 + np.diff(points) * 1j * rng.normal(0, 0.1, len(points) - 1)
        points = np.insert(points, np.arange(1, len(points)), middles)
    return points


def defect_cover(rng, label):
    """Return a defect's cover from 0 to 1 in its square, and its length in mm if it is a line."""
    image = Image.new("L", (2 * PATCH_PX,) * 2)
    draw, per_mm, lines = ImageDraw.Draw(image), 2 / MM, []

    def pixels(points):
        return [(PATCH_PX + point.real * per_mm, PATCH_PX + point.imag * per_mm) for point in points]

    half = rng.uniform(12, 45) * np.exp(1j * rng.uniform(0, math.pi))
    if label == "crack":
        lines = [trunk := jagged(rng, -half, half)]
        if rng.random() < 0.3:
            lines.append(jagged(rng, trunk[20], trunk[20] + 0.5 * half * np.exp(0.7j)))
    elif label == "scratch":
        steps = np.linspace(-1, 1, 30)
        lines = [half * (steps + 1j * rng.normal(0, 0.08) * steps**2)]
        if rng.random() < 0.3:
            draw.line(pixels(lines[0][6:-8] + 0.9j * half / abs(half)), 150, 3)
    elif label == "spalling":
        corners = np.exp(1j * (np.arange(8) + rng.uniform(0, 0.8, 8)) * math.tau / 8) * rng.uniform(0.6, 1, 8)
        corners *= rng.uniform(7, 24)
        sides = zip(corners, np.roll(corners, -1), strict=True)
        draw.polygon(pixels(np.concatenate([jagged(rng, *side) for side in sides])), 255)
    else:
        size = rng.uniform(4, 10)
        for middle in size * 0.45 * (rng.standard_normal((7, 2)).clip(-1.3, 1.3) @ [1, 1j]):
            corner = size * rng.uniform(0.5, 0.9) * (1 + 1j)
            draw.ellipse(pixels([middle - corner, middle + corner]), 255)
    width = round(rng.uniform(0.5, 1.6) * per_mm)
    for line in lines:
        draw.line(pixels(line), 255, width, joint="curve")
    return np.asarray(image.reduce(2), "f") / 255, float(sum(np.abs(np.diff(line)).sum() for line in lines)) or None


def add_defect(rng, albedo, height, paint, label, along_mm, clock):
    cover, length_mm = defect_cover(rng, label)
    dark, own = max(paint) < 130, np.array(paint, "f")
    colour, depth_mm = {
        "crack": (own * rng.uniform(0.1, 0.3), 0.1),
        "scratch": (own + rng.uniform(50, 110) if dark else own * rng.uniform(0.55, 0.7), 0.04),
        "spalling": (np.array([(125, 120, 112), (140, 85, 50)][rng.integers(2)] if dark else (62, 56, 50)), 0.5),
        "attachment": (np.array((225, 222, 205) if dark else [(120, 95, 55), (70, 105, 50)][rng.integers(2)]), -0.5),
    }[label]
    rough = 1 + (0.14 if label == "spalling" else 0.05) * spectral_noise(rng, cover.shape, 1.0)
    rows = round((along_mm + LEAD_MM) / MM) + np.arange(PATCH_PX) - PATCH_PX // 2
    columns = round(clock / 12 * albedo.shape[1]) + np.arange(PATCH_PX) - PATCH_PX // 2
    window = np.ix_(rows, columns % albedo.shape[1])
    albedo[window] += (colour * rough[..., None] - albedo[window]) * cover[..., None]
    height[window] -= depth_mm * ndimage.gaussian_filter(cover, 2)
    y, x = np.nonzero(cover >= 0.5)
    along_m, hour = (rows[y].mean() * MM - LEAD_MM) / 1000, columns[x].mean() / albedo.shape[1] * 12 % 12
    return TrueDefect(label, float(along_m), float(hour), len(y) * MM**2, length_mm)


def lit(rng, albedo, height):
    """Shade the relief under a lamp that shines slantwise."""
    slope_along, slope_round = np.gradient(height, MM)
    lamp_along, lamp_round = rng.uniform(0.3, 0.7), rng.uniform(-0.5, 0.5)
    facing = (1 - lamp_along * slope_along - lamp_round * slope_round) / np.sqrt(1 + slope_along**2 + slope_round**2)
    light = 0.4 + 0.6 * facing.clip(0)
    return (albedo * light[..., None] + 60 * (light[..., None] - 1).clip(0)).clip(0, 255).astype(np.uint8)


def film(rng, texture, clock, places_mm):
    """Yield one camera's frames. The robot twists by 6 degrees a metre."""
    radius = texture.shape[1] * MM / math.tau
    sight = np.arctan((np.arange(WIDTH) - (WIDTH - 1) / 2) / FOCAL_PX)
    sine = (radius + DISTANCE_MM) / radius * np.sin(sight)
    hit = np.abs(sine) < 1
    angle = np.arcsin(sine[hit]) - sight[hit]
    depth = radius + DISTANCE_MM - radius * np.cos(angle)
    rows = (((HEIGHT - 1) / 2 - np.arange(HEIGHT))[:, None] * depth / FOCAL_PX / MM).astype("f")
    columns = np.tile((angle + clock / 12 * math.tau) * radius / MM, (HEIGHT, 1)).astype("f")
    gain = np.dstack([(0.45 + 0.55 * np.cos(angle)) * (1 - 0.12 * (rows * MM / 60) ** 2)] * 3).astype("f")
    sheen = rng.uniform(0, 45) * np.cos(angle - rng.normal(0, 0.3)) ** 90
    sheen = np.broadcast_to(sheen[:, None], gain.shape).astype(np.uint8, order="C")
    sky = np.linspace(rng.uniform(150, 230, 3), rng.uniform(60, 140, 3), HEIGHT)[:, None].repeat(WIDTH, 1).astype("B")
    noise = rng.poisson(5, (2 * HEIGHT, WIDTH, 1)).astype("B").repeat(3, 2)
    for place in places_mm:
        maps = (
            columns + np.float32(math.radians(0.006 * place) * radius / MM),
            rows + np.float32((place + LEAD_MM) / MM),
        )
        frame, seen = sky.copy(), cv2.remap(texture, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        frame[:, hit.argmax() : hit.argmax() + hit.sum()] = cv2.add(cv2.multiply(seen, gain, dtype=cv2.CV_8U), sheen)
        yield cv2.add(cv2.blur(frame, (1, 3)), noise[rng.permutation(2 * HEIGHT)[:HEIGHT]])


def simulate_other(folder: Path, seed: int, length_m: float, fps: float = 25) -> None:
    """Write a rig file, four videos and truth.json. Paints and finishes take turns with the seed."""
    rng, diameter_mm = np.random.default_rng([seed, 2]), 160
    paint, finish = PAINTS[seed % len(PAINTS)], FINISHES[seed % len(FINISHES)]
    shape = round((length_m * 1000 + 2 * LEAD_MM) / MM), fft.next_fast_len(round(math.pi * diameter_mm / MM), True)
    albedo, height = sound_sheath(rng, paint, finish, shape)
    places = np.linspace(70, length_m * 1000 - 70, round(8 * length_m))
    labels = rng.choice(["crack", "crack", "scratch", "spalling", "attachment"], len(places)).tolist()
    clocks = np.cumsum(rng.uniform(3, 9, len(places))) % 12
    truth = [add_defect(rng, albedo, height, paint, *each) for each in zip(labels, places, clocks, strict=True)]
    texture, rig = lit(rng, albedo, height), f"diameter_mm = {shape[1] * MM / math.pi:.2f}\n"
    folder.mkdir(parents=True, exist_ok=True)
    for clock in 12, 3, 6, 9:
        frames = film(rng, texture, clock, np.arange(0, length_m * 1000, SPEED_MM_S / fps))
        write_video(folder / f"{clock}.mp4", frames, fps)
        rig += f'[[camera]]\nvideo = "{clock}.mp4"\nclock = {clock}\n'
        rig += f"distance_mm = {DISTANCE_MM}\nfocal_px = {FOCAL_PX}\n"
    (folder / "rig.toml").write_text(rig, encoding="utf-8")
    (folder / "truth.json").write_bytes(msgspec.json.encode(truth))
