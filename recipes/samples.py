"""Render the sample photos: python recipes/samples.py"""

from pathlib import Path

from PIL import Image

from bridgeseg.render import render_concrete

SAMPLES = {  # Seed, cracks and their range of widths in pixels.
    "rendered-pier.jpg": (21, 2, (2.5, 7.0)),
    "rendered-hairlines.jpg": (12, 2, (1.0, 1.6)),
    "rendered-sound.jpg": (7, 0, (1.0, 1.0)),
}

if __name__ == "__main__":
    for name, (seed, cracks, width_px) in SAMPLES.items():
        scene = render_concrete(seed, 1440, 960, cracks, width_px, seams=True)
        Image.fromarray(scene.rgb).save(Path(__file__).parent.parent / "samples" / name, quality=85)
