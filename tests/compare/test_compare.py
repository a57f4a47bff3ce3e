import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ttest_rel

from bridgeseg import InputError
from bridgeseg.datasets import ReadOptions
from bridgeseg.evaluation import evaluate
from bridgeseg.render import render_concrete
from bridgeseg.training.compare import read_comparison, run_trials
from bridgeseg.training.compare.results import read_result
from bridgeseg.training.compare.scores import scores_of, seed_margins
from bridgeseg.training.compare.table import make_rows
from bridgeseg.training.compare.trials import with_test_split
from bridgeseg.training.predictor import segmenter_of
from bridgeseg.training.weights import load_net

READY = sorted((Path(__file__).parents[2] / "comparisons").rglob("*.toml"))
FILE = """
title = "Two <small> arms"
data = "data"

[train]
steps = 3
batch = 2
crop_px = 64
zoom = 1
pretrained = false
head = "softmax"
validations = 1
choose_thresholds = false

[[arm]]
net = "compact"

[[arm]]
name = "hasty"
net = "compact"
optimiser = { rate = 0.02 }
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with a dataset, a comparison file, and both arms' results in `out`."""
    folder = tmp_path_factory.mktemp("comparison")
    for kind in "images", "masks":
        (folder / "data" / kind).mkdir(parents=True)
    for seed in range(20):
        scene = render_concrete(seed, 80, 64)
        Image.fromarray(scene.rgb).save(folder / f"data/images/{seed}.png")
        Image.fromarray(scene.mask).save(folder / f"data/masks/{seed}.png")
    (folder / "arms.toml").write_text(FILE)
    comparison = read_comparison(folder / "arms.toml")
    assert run_trials(comparison, comparison.trials(), folder / "out").failures == []
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    """The same without the runs: what is carried from one machine to another."""
    return Path(shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns("runs")))


def test_a_finished_comparison_is_reported_and_not_trained_again(finished, run):
    status, page, said = run("compare", finished / "arms.toml", "--out", finished / "out")

    assert status == 0
    assert "seed0" not in said
    assert page == (finished / "out/table.md").read_text()
    assert page.startswith(r"# Two \<small> arms")
    assert "over compact" in page
    rows = json.loads((finished / "out/table.json").read_text())["rows"]
    assert [(row["arm"], row["steps"], row["latency_ms"] > 0) for row in rows] == [
        ("compact", 3, True),
        ("hasty", 3, True),
    ]
    assert {path.name for path in (finished / "out").glob("*.png")} == {
        "accuracy-latency.png",
        "curves.png",
        "predictions.png",
    }


def test_scores_equal_those_of_evaluate(finished):
    trial = read_comparison(finished / "arms.toml").trials(["hasty"])[0]
    test = with_test_split(finished / "data", ReadOptions()).split("test")
    theirs = evaluate(test, segmenter_of(*load_net(finished / "out/runs/hasty.seed0")).segment, defects=False)

    ours = [draws[0] for draws in scores_of(read_result(finished / "out", trial)).values()]

    assert ours == pytest.approx(
        [theirs.accuracy, theirs.miou_with_background, theirs.mpa, *theirs.f1.values(), *theirs.iou.values()]
    )


def test_a_dataset_without_splits_gets_three(finished):
    dataset = with_test_split(finished / "data", ReadOptions())

    assert [len(dataset.split(name)) for name in ("train", "val", "test")] == [14, 3, 3]


def test_gains_are_paired_so_equal_arms_differ_by_exactly_nothing(copy, run):
    first, second = (copy / f"out/results/{arm}.seed0.json" for arm in ("compact", "hasty"))
    scored = {key: json.loads(first.read_text())[key] for key in ("counts", "confusion")}
    second.write_text(json.dumps(json.loads(second.read_text()) | scored))
    shutil.rmtree(copy / "data")

    assert run("compare", copy / "arms.toml", "--out", copy / "out", "--no-train", "--no-latency")[0] == 0
    row = json.loads((copy / "out/table.json").read_text())["rows"][1]
    assert row["miou_gain"] == [0, 0, 0]
    assert row["scores"]["mIoU"][1] < row["scores"]["mIoU"][2]


def test_a_paused_trial_goes_on_to_the_same_result(finished, copy):
    comparison = read_comparison(copy / "arms.toml")
    (trial,) = comparison.trials(["hasty"])
    (copy / "out/results/hasty.seed0.json").unlink()

    assert run_trials(comparison, [trial], copy / "out", stop_after_minutes=1e-9).paused
    assert read_result(copy / "out", trial) is None
    assert not run_trials(comparison, [trial], copy / "out").paused
    assert read_result(copy / "out", trial).confusion == read_result(finished / "out", trial).confusion


def test_one_failing_arm_does_not_stop_the_rest(copy, run):
    (copy / "out/results/hasty.seed0.json").unlink()
    broken = '[[arm]]\nnet = "trans-dcn"\noptions = { backbone = "resnet7" }\n\n[[arm]]\nname = "hasty"'
    (copy / "arms.toml").write_text(FILE.replace('[[arm]]\nname = "hasty"', broken))

    status, page, said = run("compare", copy / "arms.toml", "--out", copy / "out", "--no-latency")

    assert status == 1
    assert "hasty" in page
    assert said.splitlines()[-1].startswith("trans-dcn.seed0: Unknown backbone")


def test_results_of_other_settings_photos_labels_or_releases_are_never_mixed_in(copy, run):
    def refusal(*more):
        status, page, said = run("compare", copy / "arms.toml", "--out", copy / "out", "--no-latency", *more)
        assert status != 0 and page == ""
        return said

    assert "made with other steps" in refusal("--steps", 4)
    path = copy / "out/results/hasty.seed0.json"
    result = json.loads(path.read_text())
    path.write_text(json.dumps(result | {"confusion": (np.array(result["confusion"]) + 1).tolist()}))
    assert "different photos or labels" in refusal()
    path.write_text(json.dumps(result | {"format_version": 2}))
    assert "newer bridgeseg" in refusal()
    path.write_text("{")
    assert "Delete it" in refusal()
    path.unlink()
    for kind in "images", "masks":
        (copy / "data" / kind / "0.png").unlink()
    assert "other photos" in refusal()


@pytest.mark.parametrize(("out", "words"), [(".", "neither empty nor"), ("data/out", "inside the dataset")])
def test_it_never_writes_among_other_files(copy, run, out, words):
    before = sorted(copy.rglob("*"))

    status, _, said = run("compare", copy / "arms.toml", "--out", copy / out)

    assert (status, words in said, sorted(copy.rglob("*"))) == (2, True, before)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("steps = 3", "", "give the budget"),
        ('name = "hasty"', 'name = "../hasty"', "arm 2: give it a name"),
        ('name = "hasty"', 'name = "Compact"', "two arms are called"),
        ('name = "hasty"', 'name = "hasty"\nsteps = 9', "arm 2: `steps` must be the same"),
        ('name = "hasty"', 'name = "hasty"\nagainst = "unet"', "no arm"),
        ("zoom = 1", "seed = 1", "top of the file"),
        ("rate = 0.02", "rat = 0.02", "arm 2: .*unknown field `rat`"),
        ("optimiser = { rate = 0.02 }", "options = { mfa = false }", "arm 2: Options of compact"),
    ],
)
def test_a_slip_in_the_file_is_named_before_anything_trains(tmp_path, old, new, words):
    (tmp_path / "arms.toml").write_text(FILE.replace(old, new))

    with pytest.raises(InputError, match=words):
        read_comparison(tmp_path / "arms.toml")


@pytest.mark.parametrize("path", READY, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_ready_files_hold_arms_that_all_differ(path):
    configs = [trial.config for trial in read_comparison(path).trials(seeds=[0])]

    assert len(configs) >= 2
    assert all(configs.count(config) == 1 for config in configs)


def test_arms_that_train_together_end_as_they_do_alone(finished, copy):
    slow = '\n[[arm]]\nname = "slow"\nnet = "compact"\npace = 0.5\n'
    diverging = '\n[[arm]]\nname = "wild"\nnet = "compact"\noptimiser = { rate = 1e9, kind = "sgd", clip = 0 }\n'
    (copy / "arms.toml").write_text("together = true" + FILE + diverging + slow)
    comparison = read_comparison(copy / "arms.toml")

    outcome = run_trials(comparison, comparison.trials(), copy / "together")

    assert [line.split(":")[0] for line in outcome.failures] == ["wild.seed0"]
    assert read_result(copy / "together", comparison.trials(["slow"])[0]).history.step == 2
    for arm in "compact", "hasty":
        ours, alone = (load_net(out / f"runs/{arm}.seed0")[0] for out in (copy / "together", finished / "out"))
        torch.testing.assert_close(ours.state_dict(), alone.state_dict())


def test_together_by_the_clock_gives_equal_steps_and_pauses_between_seeds(copy):
    (copy / "arms.toml").write_text("together = true\nseeds = [0, 1]" + FILE.replace("steps = 3", "minutes = 0.002"))
    comparison = read_comparison(copy / "arms.toml")

    assert run_trials(comparison, comparison.trials(), copy / "together", stop_after_minutes=1e-9).paused

    first, second, *later = (read_result(copy / "together", trial) for trial in comparison.trials())
    assert first.history.step == second.history.step > 1
    assert later == [None, None]


@pytest.mark.parametrize(
    ("together", "setting", "words"),
    [
        ("false", "pace = 0.5", "needs `together"),
        ("true", "pace = 2", "at most 1"),
        ("true", "batch = 3", "same `batch`"),
    ],
)
def test_what_arms_must_share_to_train_together_is_named(tmp_path, together, setting, words):
    (tmp_path / "arms.toml").write_text(f"together = {together}{FILE}{setting}")

    with pytest.raises(InputError, match=words):
        read_comparison(tmp_path / "arms.toml")


def test_the_seeds_margin_of_two_arms_is_that_of_a_paired_t_test():
    scores = np.array([[0.60, 0.66, 0.63], [0.62, 0.67, 0.66]])
    low, high = ttest_rel(*scores).confidence_interval()

    assert seed_margins(scores).gain == pytest.approx((high - low) / 2)


def test_seeds_that_disagree_widen_the_interval_of_a_gain(finished):
    comparison = read_comparison(finished / "arms.toml")
    result = read_result(finished / "out", comparison.trials()[0])

    def scoring(seed, hit_px):
        groups = len(result.counts)
        counts, confusion = [[[hit_px, 0, 100 - hit_px]]] * groups, [[[900, 0], [100 - hit_px, hit_px]]] * groups
        return msgspec.structs.replace(result, seed=seed, counts=counts, confusion=confusion)

    def gain(*hits):
        results = {"compact": [scoring(seed, 50) for seed in range(3)], "hasty": list(map(scoring, range(3), hits))}
        return make_rows(comparison.arms, results, {})[1].miou_gain

    assert gain(59, 60, 61).low > 0 > gain(40, 60, 80).low
