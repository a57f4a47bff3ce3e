import json
from dataclasses import replace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from fakes import dark_model

import bridgeseg
from bridgeseg import InputError, UsageError
from bridgeseg.classes import CLASSES
from bridgeseg.geometry import paint
from bridgeseg.measuring import measure_regions
from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.card import METADATA_KEY, DetectionRule, WorkingScale, decode_card, encode_card
from bridgeseg.segment.judging import MOST_DOUBTFUL
from bridgeseg.segment.passes import Model


def wall(height=300, width=400):
    return np.full((height, width, 3), 200, np.uint8)


def test_a_crack_across_many_tiles_is_one_region(tmp_path):
    rgb = wall(700, 900)
    rgb[100:104, 20:880] = rgb[100:690, 500:503] = 0
    model = bridgeseg.load_model(dark_model(tmp_path / "m.onnx", working=WorkingScale(tile_px=192)))

    assert [region.box for region in model.find(rgb)] == [(20, 100, 880, 690)]
    assert np.array_equal(model.segment(rgb)["crack"], rgb[..., 0] == 0)


def test_small_and_faint_patches_are_dropped_whole(tmp_path):
    rgb = wall()
    rgb[10:13, 10:20], rgb[50:53, 10:200], rgb[90:93, 10:200] = 0, 79, 0
    rules = {"crack": DetectionRule(min_size_px=20, min_confidence=0.8)}

    (region,) = bridgeseg.load_model(dark_model(tmp_path / "m.onnx", rules=rules)).find(rgb)

    assert (region.y, region.confidence) == (90, 1.0)


def test_dashes_are_one_defect_that_stands_on_its_sure_stretches(tmp_path):
    rgb = wall()
    for left in range(20, 320, 30):
        rgb[50:53, left : left + 24] = 0 if left < 100 else 79
        rgb[150:153, left : left + 24] = 0 if left < 30 else 79
    rules = {"crack": DetectionRule(min_sure_px=50, link_px=12)}

    (region,) = bridgeseg.load_model(dark_model(tmp_path / "m.onnx", rules=rules)).find(rgb)

    assert (region.box, region.mask.sum()) == ((20, 50, 314, 53), 10 * 24 * 3)
    assert measure_regions(rgb, [region])[0].length_px == pytest.approx(240, rel=0.1)


def test_context_from_another_model_makes_defects_off_its_surface_doubtful(tmp_path):
    rgb = wall()
    rgb[:, :200] = 120
    rgb[50:53, 20:180] = rgb[150:153, 220:380] = 0
    cracks = dark_model(tmp_path / "a.onnx", rules={"crack": DetectionRule(needs="concrete")})
    context = dark_model(
        tmp_path / "b.onnx", ("concrete", "spalling"), 150, {"spalling": DetectionRule(1.0)}, WorkingScale(view_px=20)
    )

    assert len(bridgeseg.load_model(cracks).find(rgb)) == 2
    together = bridgeseg.load_model(cracks, context)
    assert together.classes == ("crack", "spalling")
    assert [region.y for region in together.find(rgb)] == [50]
    assert [(region.y, region.doubtful) for region in together.candidates(rgb)] == [(50, False), (150, True)]


def test_a_later_model_replaces_a_class_and_a_users_class_is_on_top(tmp_path):
    first = dark_model(tmp_path / "a.onnx", ("crack", "spalling"), level=250)
    masks = bridgeseg.load_model(first, dark_model(tmp_path / "b.onnx", ("crack", "moss"))).segment(wall())

    assert [(label, mask.all()) for label, mask in masks.items()] == [("moss", 0), ("crack", 0), ("spalling", 1)]


def test_the_reduced_pass_adds_wide_lines_and_leaves_thin_ones_alone():
    def network(tile):  # Blind at full size.
        return (tile[None, ..., 0] < 150).astype(np.float32) * (tile.shape[1] < 400)

    rgb = wall(800, 800)
    rgb[100:160], rgb[400:408], rgb[388:420, 300:332] = 0, 0, 0  # A chip does not make the thin one wide.
    card = ModelCard("fake", ("crack",), {"crack": DetectionRule()}, WorkingScale(wide_zoom=0.25))

    assert [region.box for region in Segmenter([Model(card, network)]).find(rgb)] == [(0, 100, 800, 160)]


def test_exclusive_classes_never_share_a_pixel():
    card = ModelCard("fake", ("a", "b"), dict.fromkeys("ab", DetectionRule(0.3)), exclusive=True)
    model = Model(card, lambda tile: np.ones((2, *tile.shape[:2]), np.float32) * np.float32([[[0.4]], [[0.5]]]))

    assert [region.label for region in Segmenter([model]).find(wall())] == ["b"]


@pytest.mark.parametrize("photo", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), "a"])
def test_anything_but_an_rgb_array_is_refused(tmp_path, photo):
    with pytest.raises(UsageError, match="RGB uint8"):
        bridgeseg.load_model(dark_model(tmp_path / "m.onnx")).segment(photo)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [({}, "has no card"), ({METADATA_KEY: '{"format_version": 99}'}, "newer"), ({METADATA_KEY: "{"}, "damaged")],
)
def test_a_foreign_model_is_refused_with_the_reason(tmp_path, metadata, message):
    model = onnx.load(path := dark_model(tmp_path / "m.onnx"))
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)

    with pytest.raises(InputError, match=message):
        bridgeseg.load_model(path)


def test_info_reports_a_model_or_says_in_one_line_why_it_cannot(tmp_path, run):
    (tmp_path / "bad.onnx").write_text("<html>")

    assert "crack: threshold 0.5" in run("info", dark_model(tmp_path / "m.onnx"))[1]
    for name, expected in ("bad.onnx", 1), ("absent.onnx", 2):
        status, _, error = run("info", tmp_path / name)
        assert (status, error.count("\n"), name in error) == (expected, 1, True)


def by_channel(rules, working=None, **fields):
    """A model whose classes are the photo's red, green and blue."""
    card = ModelCard("fake", tuple(rules), rules, working or WorkingScale(), **fields)
    return Model(card, lambda tile: tile.transpose(2, 0, 1)[: len(rules)] / np.float32(255))


def test_only_the_likeliest_doubtful_candidates_are_kept():
    rgb = np.zeros((300, 400, 3), np.uint8)
    for row in range(30):
        rgb[10 * row : 10 * row + 3, :200] = 255 - 4 * row
    model = Segmenter([by_channel({"crack": DetectionRule(min_confidence=0.9, doubtful_from=0.6)})])

    candidates = model.candidates(rgb)

    assert [each.y for each in candidates] == list(range(0, 70 + 10 * MOST_DOUBTFUL, 10))
    assert all(each.doubtful == (each.confidence < model.listing_confidence["crack"]) for each in candidates)
    assert model.segment(rgb)["crack"].sum() == 7 * 3 * 200


def spalled():
    rgb = np.zeros((500, 500, 3), np.uint8)
    rgb[200:400, 200:400, 1] = 255
    rgb[300:303, 20:260, 0] = rgb[198:201, 200:400, 0] = 255  # A crack that runs into the spall, and its rim.
    return rgb


def test_a_spalls_rim_is_no_crack_but_a_crack_that_runs_into_it_stays():
    model = Segmenter([by_channel({"crack": DetectionRule(), "spalling": DetectionRule()})])

    listed = [(each.label, each.box) for each in model.find(spalled())]

    assert listed == [("crack", (20, 300, 196, 303)), ("spalling", (200, 200, 400, 400))]
    assert [each.y for each in model.candidates(spalled()) if each.doubtful] == [198, 300]


def test_a_doubtful_spall_hides_no_crack():
    rgb = spalled() // np.array([1, 2, 1], np.uint8)
    model = Segmenter([by_channel({"crack": DetectionRule(), "spalling": DetectionRule(0.3, 0.9, doubtful_from=0.3)})])

    assert np.array_equal(model.segment(rgb)["crack"], rgb[..., 0] > 0)


def test_the_card_carries_the_class_table_and_its_exclusions_count():
    own = {"spalling": replace(CLASSES["spalling"], excludes=())}
    model = by_channel({"crack": DetectionRule(), "spalling": DetectionRule()}, table=own)

    card = decode_card({METADATA_KEY: encode_card(model.card)}, "card")

    assert card.table == own | {"crack": CLASSES["crack"]}
    assert len(Segmenter([Model(card, model.network)]).find(spalled())) == 3


def test_a_card_of_version_1_keeps_its_meaning():
    text = '{"net": "a", "channels": ["crack"], "rules": {"crack": {"min_sure_px": 80}}, "format_version": 1}'

    card = decode_card({METADATA_KEY: text}, "card")

    assert (card.rules, card.row("crack")) == ({"crack": DetectionRule(min_sure_px=80)}, CLASSES["crack"])


def test_a_refined_outline_follows_the_full_size_photo():
    y, x = np.indices((1200, 1600))
    patch = np.hypot(x - 800, y - 600) < 300 + 12 * np.sin(40 * np.arctan2(y - 600, x - 800))
    rgb = np.repeat(np.where(patch, 255, 0).astype(np.uint8)[..., None], 3, 2)

    def wrong_px(refine):
        model = Segmenter([by_channel({"spalling": DetectionRule(refine=refine)}, WorkingScale(view_px=70))])
        return np.count_nonzero(paint(model.find(rgb), patch.shape) != patch)

    assert wrong_px(True) < 0.5 * wrong_px(False)


def test_only_keeps_the_models_that_can_change_a_class():
    models = [by_channel({label: DetectionRule()}) for label in ("crack", "spalling", "corrosion")]

    assert Segmenter(models).only(["crack"]).classes == ("crack", "spalling")
    assert [card.classes for card in Segmenter(models).only(["corrosion"]).cards] == [("corrosion",)]


def test_a_companion_gives_the_other_classes_and_must_be_there(tmp_path):
    parent = dark_model(tmp_path / "parent.onnx", ("crack", "spalling"), level=250)
    model = onnx.load(child := dark_model(tmp_path / "child.onnx"))
    card = replace(bridgeseg.load_model(child).cards[0], companions=("parent.onnx",))
    onnx.helper.set_model_props(model, {METADATA_KEY: encode_card(card)})
    onnx.save(model, child)

    assert [region.label for region in bridgeseg.load_model(child).find(wall())] == ["spalling"]
    assert len(bridgeseg.load_model(parent, child).cards) == 2
    parent.unlink()
    with pytest.raises(InputError, match=r"parent\.onnx is missing"):
        bridgeseg.load_model(child)


def test_tensorrt_is_not_tried_and_a_providers_banner_stays_out_of_json(tmp_path, run, monkeypatch):
    asked = []

    class Noisy(onnxruntime.InferenceSession):
        def __init__(self, data, options, providers):
            asked.extend(providers)
            print("*************** EP Error ***************")
            super().__init__(data, options, providers=providers[-1:])

    available = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: available)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Noisy)

    status, output, error = run("info", dark_model(tmp_path / "m.onnx"), "--json")

    assert (status, asked) == (0, available[1:])
    assert json.loads(output)[0]["channels"] == ["crack"]
    assert "EP Error" in error


def test_info_prints_every_field_of_a_rule(tmp_path, run):
    rule = DetectionRule(0.41, 0.62, 23, 34, 45, 1567, "paint", 0.28, 0.19, refine=True)
    output = run(
        "info", dark_model(tmp_path / "m.onnx", ("crack", "spalling"), rules={"crack": rule, "spalling": rule})
    )[1]

    assert all(str(value) in output for value in vars(rule).values() if not isinstance(value, bool))
    assert all(words in output for words in ("full-size photo", "mean probability", "rim of spalling"))


def test_a_small_area_in_a_large_photo_is_outlined_in_a_close_up_which_adds_no_areas_of_its_own():
    def network(tile):  # Its outlines are 3 of its pixels too wide.
        return cv2.dilate(tile[..., 0], np.ones((7, 7), np.uint8))[None] / np.float32(255)

    rgb = np.zeros((2400, 3200, 3), np.uint8)
    rgb[1000:1200, 1500:1700] = rgb[1100:1103, 1420:1423] = 255
    card = ModelCard("fake", ("spalling",), {"spalling": DetectionRule(refine=True)}, WorkingScale(view_px=448))

    (region,) = Segmenter([Model(card, network)]).find(rgb)

    assert region.box == pytest.approx((1500, 1000, 1700, 1200), abs=6)  # The whole view alone is 18 px off.


def test_a_small_photo_is_also_seen_mirrored():
    def network(tile):  # It sees only the left half.
        return np.broadcast_to(np.arange(tile.shape[1]) < tile.shape[1] / 2, (1, *tile.shape[:2])).astype(np.float32)

    model = Segmenter([Model(ModelCard("fake", ("a",), {"a": DetectionRule()}, WorkingScale(mirror_px=400)), network)])

    assert [np.unique(model.predict(rgb)["a"]).tolist() for rgb in (wall(), wall(500, 400))] == [[128], [0, 255]]
