"""One colour per class, the same in masks, overlays, reports and the review app."""

import colorsys
import zlib

COLOURS = {
    "background": (0, 0, 0),
    "crack": (255, 32, 64),
    "exposed_rebar": (190, 60, 255),
    "scratch": (255, 110, 220),
    "spalling": (255, 214, 0),
    "corrosion": (0, 225, 120),
    "efflorescence": (0, 170, 255),
    "attachment": (255, 140, 0),
}


def colour_of(label: str) -> tuple[int, int, int]:
    """Return a class's RGB colour; a user's own class gets a bright one that depends on its name alone."""
    if label in COLOURS:
        return COLOURS[label]
    red, green, blue = colorsys.hsv_to_rgb(zlib.crc32(label.encode()) % 360 / 360, 0.75, 255)
    return round(red), round(green), round(blue)
