"""An inspection folder as labels."""

from dataclasses import replace

import numpy as np
from fakes import dark_model
from label_files import texture, write

from bridgeseg import open_inspection
from bridgeseg.datasets import load_labels, read_dataset
from bridgeseg.datasets.predictions import SavedMasks
from bridgeseg.datasets.reviewed import with_anchors
from bridgeseg.records import IGNORE
from bridgeseg.segment.card import DetectionRule
from bridgeseg.store.edits import Decision, no_edits, write_edits

SURE, FAINT, BARE = (21, 100), (91, 100), (55, 100)


def test_a_doubtful_candidate_is_neither_a_label_nor_a_prediction(tmp_path, run):
    photo = np.maximum(texture(1, (192, 128)), 180)
    photo[20:24, 20:170], photo[90:94, 20:170] = 0, 99
    rules = {"crack": DetectionRule(min_confidence=0.9, doubtful_from=0.5)}
    model, out = dark_model(tmp_path / "dark.onnx", ("crack",), rules=rules, level=100), tmp_path / "out"
    assert run("inspect", write(tmp_path / "photos", {"a.png": photo}), "--out", out, "--model", model)[0] == 0
    found = open_inspection(out).photo("a.png", doubtful=True)
    assert [defect.status for defect in found.defects] == ["unreviewed", "doubtful"]
    accepted = Decision(replace(found.defects[0], status="accepted"))
    write_edits(out, "a.png", replace(no_edits(found), decisions=(accepted,), complete=("crack",)))

    plane, saved = load_labels(read_dataset(out).samples[0])["crack"], SavedMasks(out).read("a.png", (192, 128))

    assert [plane[at] for at in (SURE, FAINT, BARE)] == [1, IGNORE, 0]
    assert [saved["crack"][at] for at in (SURE, FAINT, BARE)] == [True, False, False]

    write_edits(out, "a.png", replace(no_edits(found), decisions=(accepted,)))
    for anchors, bare in ([], IGNORE), (["crack"], 0):
        plane = load_labels(with_anchors(read_dataset(out), anchors).samples[0])["crack"]
        assert [plane[at] for at in (SURE, FAINT, BARE)] == [1, IGNORE, bare]
