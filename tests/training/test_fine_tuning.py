"""A fine-tuned model keeps what its parent knew."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from label_files import CRACK, TRUTH, mask_set, write

from bridgeseg import load_model
from bridgeseg.datasets import read_dataset
from bridgeseg.render import render_concrete
from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.passes import Model
from bridgeseg.training import make_config, train
from bridgeseg.training.config import for_network
from bridgeseg.training.parents import parents_of, share_out
from bridgeseg.training.rules import LEAST_PHOTOS, choose_rules

TINY = {"steps": 1, "batch": 2, "crop_px": 56, "validations": 1, "precision": "float32"}
PHOTO = render_concrete(5, 160, 128, width_px=(3, 5)).rgb


@pytest.fixture(scope="module")
def default():
    return load_model()


def changed(model, parent):
    new, old = model.predict(PHOTO), parent.predict(PHOTO)
    return {name for name in new if name not in old or not np.array_equal(new[name], old[name])}


def test_one_command_fine_tunes_both_default_networks_and_keeps_the_rest(tmp_path, run, default):
    data = mask_set(tmp_path / "set", {"classes.txt": "background\ncrack\nspalling\ncorrosion\n"})
    (file := tmp_path / "tiny.toml").write_text("crop_px = 56\nvalidations = 1\nbatch = 2\n")

    status, output, said = run(
        "train", data, "--out", tmp_path / "run", "--start", "default", "--steps", 1, "--config", file
    )

    assert status == 0, said
    model = load_model(output.strip())
    assert (model.classes, model.rules) == (default.classes, default.rules)
    assert {card.net: card.working for card in model.cards} == {card.net: card.working for card in default.cards}
    assert changed(model, default) == {"crack", "spalling"}  # Corrosion is named, but no photo shows it.
    assert "corrosion" in said.splitlines()[-1]
    # The area network has the weights that were shipped, so one step leaves it close to them.
    assert np.abs(model.predict(PHOTO)["spalling"].astype(int) - default.predict(PHOTO)["spalling"]).mean() < 12


def test_a_run_that_is_fine_tuned_keeps_its_other_classes_when_it_is_deleted(cracks, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    train(mask_set(tmp_path / "set"), first, make_config(TINY, {"pretrained": False, "zoom": 0.5}))
    parent = load_model(first)
    for _ in "begun", "repeated":
        train(cracks, second, make_config(TINY, {"start": str(first)}))
    shutil.rmtree(first)

    model = load_model(second)
    assert (model.classes, changed(model, parent)) == (("crack", "spalling"), {"crack"})
    assert (model.rules, model.cards[-1].working) == (parent.rules, parent.cards[0].working)
    assert [classes for _, classes in share_out(["spalling"], parents_of(str(second)))] == [("spalling",)]


def test_a_run_without_a_start_keeps_the_crack_rule_and_the_users_own_scale(cracks, tmp_path):
    train(cracks, tmp_path, make_config(TINY, {"zoom": 0.5}))

    (card,), (shipped,) = load_model(tmp_path).cards, load_model("crack").cards
    assert (card.rules, card.working) == (shipped.rules, replace(shipped.working, zoom=0.5))


def test_a_version_1_run_from_the_default_model_resumes_as_one_network(tmp_path):
    data, out, settings = mask_set(tmp_path / "set"), tmp_path / "run", TINY | {"start": "default"}
    train(data, out, make_config(settings, {"keep_parent": False}), export=False)
    record = json.loads((out / "run.json").read_bytes())
    config = {key: value for key, value in record["config"].items() if key not in ("keep_parent", "choose_rules")}
    config["options"] = settings["options"] = record["options"]
    (out / "run.json").write_text(json.dumps({"format_version": 1, "photos": record["photos"], "config": config}))

    train(data, out, make_config(settings))

    assert [card.classes for card in load_model(out).cards] == [("crack", "spalling")]


def test_the_area_network_is_not_given_cracks(cracks, tmp_path, run):
    status, _, error = run("train", cracks, "--out", tmp_path, "--start", "area")

    assert (status, "Pass --start default" in error) == (2, True)


def test_new_classes_go_to_the_network_of_their_kind():
    shares = share_out(["moss", "map crack", "exposed_rebar"], parents_of("default"))

    assert [(parent.source, own) for parent, own in shares] == [
        ("crack", ("map crack",)),
        ("area", ("moss", "exposed_rebar")),
    ]


def test_each_network_has_its_own_defaults_under_the_users_settings():
    config = make_config({"start": "default", "minutes": 6, "seed": 3, "optimiser": {"clip": 1}})
    area = for_network(config, "few-shot", "area", ("spalling",), share=0.5)

    assert area == make_config(
        {"start": "area", "minutes": 3, "seed": 3, "optimiser": {"clip": 1}, "classes": ["spalling"]}
    )


def spotted(root, count):
    """Photos with a sure crack and a faint false line, and a network that takes darkness for probability."""
    photo = np.full((*TRUTH.shape, 3), 255, np.uint8)
    photo[CRACK > 0], photo[40:44, 10:70] = 0, 100
    write(
        root,
        {f"{folder}/{n}.png": each for n in range(count) for folder, each in (("images", photo), ("masks", CRACK))},
    )
    return read_dataset(root).samples


def darkness(rule):
    return Segmenter(
        [Model(ModelCard("fake", ("crack",), {"crack": rule}), lambda rgb: 1 - rgb[None, ..., 0] / np.float32(255))]
    )


def test_rules_are_chosen_only_on_enough_photos_and_a_good_inherited_one_stays(tmp_path):
    samples, good = spotted(tmp_path, LEAST_PHOTOS), DetectionRule(0.4, min_sure_px=33)

    assert choose_rules(darkness(DetectionRule()), samples, ["crack"])["crack"].min_sure_px == 15
    assert choose_rules(darkness(DetectionRule()), samples[1:], ["crack"]) == {"crack": DetectionRule()}
    assert choose_rules(darkness(good), samples, ["crack"], ["crack"]) == {"crack": good}
    assert choose_rules(darkness(DetectionRule()), samples, ["crack"], ["crack"]) == {"crack": DetectionRule(0.65)}
