import numpy as np
import pytest
from PIL import Image

from bridgeseg.render import render_concrete

QUICK = """
crop_px = 64
batch = 4
validations = 2
precision = "float32"
"""


@pytest.fixture(scope="session")
def cracks(tmp_path_factory):
    """A mask-folder dataset of twelve rendered walls."""
    root = tmp_path_factory.mktemp("cracks")
    for seed in range(12):
        scene, split = render_concrete(seed, 160, 128, width_px=(4, 8)), "train" if seed < 9 else "val"
        for folder, picture in ("images", scene.rgb), ("masks", scene.mask.astype(np.uint8)):
            (root / folder / split).mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(root / folder / split / f"{seed}.png")
    (root / "classes.txt").write_text("background\ncrack\n")
    return root


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """A config file for tiny runs."""
    path = tmp_path_factory.mktemp("settings") / "quick.toml"
    path.write_text(QUICK)
    return path
