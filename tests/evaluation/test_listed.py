"""Scores by defect count what `inspect` lists, however many patches that is."""

import json

import numpy as np
from label_files import CRACK, mask_set, texture

from bridgeseg.datasets import read_dataset
from bridgeseg.evaluation import evaluate
from bridgeseg.evaluation.run import Tally, from_model
from bridgeseg.geometry import merge, paint
from bridgeseg.records import Region
from bridgeseg.segment import ModelCard, Segmenter
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.passes import Model


def dash(x, y, length, **more):
    return Region("crack", x, y, np.ones((2, length), bool), **more)


def scored(root, predict):
    scores = evaluate(read_dataset(mask_set(root)).samples[:1], predict)
    keys = "listed", "defect_precision", "defect_recall", "false_defects_per_photo", "false_alarms_per_photo"
    return [getattr(scores, key)["crack"] for key in keys]


def test_a_defect_is_real_with_half_its_length_on_a_label(tmp_path):
    dashed = merge([dash(x, 9, 14) for x in (10, 30, 50)], "crack")
    touching = Region("crack", 20, 10, np.ones((40, 2), bool))
    false = merge([dash(0, 60, 10), dash(15, 60, 10)], "crack")
    regions = [dashed, touching, false, dash(60, 20, 30, doubtful=True)]

    assert scored(tmp_path, lambda rgb: regions) == [3, 1 / 3, 1, 2, 1]
    assert scored(tmp_path, lambda rgb: {"crack": paint([dashed, false], rgb.shape)}) == [5, 3 / 5, 1, 2, 2]


def dashes_model():
    card = ModelCard("fake", ("crack",), {"crack": DetectionRule(link_px=12)})
    return Segmenter([Model(card, lambda rgb: (rgb[None, ..., 0] < 60).astype(np.float32))])


def test_photos_scored_side_by_side_give_the_linked_defects_in_order(tmp_path):
    photo = texture(1)
    photo[(CRACK > 0) & (np.arange(96) % 20 > 3)] = 10
    samples = read_dataset(mask_set(tmp_path, {"images/pier.jpg": photo})).samples * 3
    tallies = {threads: Tally(samples) for threads in (1, 4)}
    for threads, tally in tallies.items():
        tally.add_all(samples, from_model(dashes_model()), lambda *_: None, threads)

    assert tallies[4].scores().listed["crack"] == 3
    assert json.dumps(tallies[4].scores().as_dict()) == json.dumps(tallies[1].scores().as_dict())
