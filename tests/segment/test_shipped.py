import os
from pathlib import Path

import cv2
import numpy as np
import pytest

import bridgeseg
from bridgeseg.datasets import ReadOptions, load_labels, read_dataset
from bridgeseg.evaluation import centreline_f1, evaluate
from bridgeseg.render import damage, render_concrete
from bridgeseg.render.cracks import draw_cracks, random_cracks
from bridgeseg.render.surface import concrete, photograph
from bridgeseg.segment.runtime import SHIPPED_FOLDER

ROOT = Path(__file__).parents[2]
DRAWN = {
    "exposed_rebar": lambda rng, picture: damage.bars(rng, picture, damage.spall(rng, picture)),
    "spalling": damage.spall,
    "corrosion": damage.rust_streak,
    "efflorescence": damage.lime,
    "leakage": damage.leak,
}


@pytest.fixture(scope="module")
def default():
    return bridgeseg.load_model()


def wall_with(draw, seed=70_001):
    rng = np.random.default_rng(seed)
    cover = draw(rng, picture := concrete(rng, 448, 448))
    return photograph(rng, picture, 0.6, 1.5), cover > 0.4


def test_the_default_gives_the_six_classes(default):
    assert default.classes == ("crack", *DRAWN)


@pytest.mark.parametrize(("width_px", "zoom"), [(0.8, 1), (1.5, 1), (6, 1), (30, 1), (100, 1), (20, 10)])
def test_cracks_from_hairline_to_gaping_are_found(default, width_px, zoom):
    scene = render_concrete(50_001, *((1400, 1000) if zoom == 1 else (260, 200)), width_px=(width_px, width_px))
    rgb = cv2.resize(scene.rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)

    assert centreline_f1([(default.segment(rgb)["crack"][::zoom, ::zoom].copy(), scene.mask.astype(np.uint8))]) > 0.8


def test_a_hairline_in_a_large_photo_is_glimpsed_and_followed(default):
    scene = render_concrete(50_004, 2600, 1700, width_px=(0.8, 0.8))

    assert scene.mask.size > default.cards[0].working.scout_px ** 2 > 0
    assert centreline_f1([(default.segment(scene.rgb)["crack"], scene.mask.astype(np.uint8))]) > 0.8


@pytest.mark.parametrize("label", DRAWN)
def test_each_area_class_is_found(default, label):
    rgb, drawn = wall_with(DRAWN[label])
    masks = default.segment(rgb)

    assert (masks[label] & drawn).sum() / (masks[label] | drawn).sum() > 0.4
    if default.excludes[label]:
        assert not masks["crack"].any()


def test_a_drainpipe_is_no_defect(default):
    assert default.find(wall_with(damage.pipe)[0]) == []


def test_a_crack_in_a_painted_wall_is_listed(default):
    def painted(rng, picture):
        picture[:] = (40, 110, 190)
        return draw_cracks(rng, picture, random_cracks(rng, picture.shape, 3), 0.8)

    rgb, crack = wall_with(painted)

    assert centreline_f1([(default.segment(rgb)["crack"], crack.astype(np.uint8))]) > 0.8


def test_the_second_look_believes_a_crack_and_not_the_seams_beside_it(default):
    scene = render_concrete(50_003, 900, 700, seams=True)
    listed = default.find(scene.rgb)

    assert max(region.confidence for region in listed) > 0.9
    assert centreline_f1([(default.segment(scene.rgb)["crack"], scene.mask.astype(np.uint8))]) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (31, 4001), (350, 525)])
def test_any_size_works_and_a_blank_wall_is_sound(default, shape):
    masks = default.segment(np.full((*shape, 3), 150, np.uint8))

    assert [(mask.shape, mask.any()) for mask in masks.values()] == [(shape, False)] * 6


def test_the_samples_give_cracks_only_where_they_were_drawn(default):
    photos = {path.name: bridgeseg.read_photo(path) for path in (ROOT / "samples").glob("*.jpg")}

    assert {name: {region.label for region in default.find(rgb)} for name, rgb in photos.items()} == {
        "rendered-hairlines.jpg": {"crack"},
        "rendered-pier.jpg": {"crack"},
        "rendered-sound.jpg": set(),
    }


def test_the_package_holds_dinov2_once():
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()) < 40e6


@pytest.mark.parametrize(
    ("name", "label", "levels"), [("crack", "crack", 10), ("sheath", "crack", 10), ("area", "spalling", 3)]
)
def test_the_weights_for_fine_tuning_are_those_of_the_model_file(name, label, levels):
    """All three model files are int8, so they differ by some levels of 255."""
    from bridgeseg.training.predictor import segmenter_of
    from bridgeseg.training.weights import load_net

    rgb = render_concrete(50_002, 300, 200).rgb if label == "crack" else wall_with(damage.spall)[0]
    ours, shipped = (model.predict(rgb)[label] for model in (segmenter_of(*load_net(name)), bridgeseg.load_model(name)))

    assert np.abs(ours.astype(int) - shipped)[ours > 10].mean() <= levels


@pytest.mark.skipif("BRIDGESEG_DATA" not in os.environ, reason="BRIDGESEG_DATA names no data folder")
@pytest.mark.parametrize(
    ("label", "folder", "least"),
    [
        ("crack", "research/uav75", 0.7),
        ("exposed_rebar", "open/steel-bridges", 0.3),
        ("spalling", "open/steel-bridges", 0.4),
        ("corrosion", "open/steel-bridges", 0.5),
        ("efflorescence", "open/steel-bridges", 0.3),
        ("leakage", "open/tunnel-tiles", 0.5),
    ],
)
def test_each_class_is_found_in_real_photos_that_did_not_train(default, label, folder, least):
    dataset = read_dataset(root := Path(os.environ["BRIDGESEG_DATA"]) / folder)
    if label not in dataset.classes:
        options = ReadOptions(photos=str(root.resolve() / "images"), keep=(label,))
        dataset = read_dataset(ROOT / "labels" / root.name, options)
    held_out = dataset.split("test") or dataset.samples
    showing = [sample for sample in held_out if np.any(load_labels(sample).get(label) == 1)][:8]

    scores = evaluate(showing, default.only([label]).find)

    assert (scores.centreline_f1 if label == "crack" else scores.iou)[label] > least
