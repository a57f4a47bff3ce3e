import numpy as np
import pytest
from label_files import NAMES, TRUTH, labelme, mask_set, shape, texture, write
from sklearn import metrics

from bridgeseg.datasets import read_dataset
from bridgeseg.errors import UsageError
from bridgeseg.evaluation import centreline_f1, evaluate
from bridgeseg.evaluation.counts import count
from bridgeseg.evaluation.curves import curve_of, histogram


def in_turn(flat_masks):
    waiting = iter(flat_masks)
    return lambda rgb: dict(zip(("crack", "spalling"), next(waiting) == np.array([1, 2])[:, None, None], strict=True))


def scored(root, truths, predictions):
    files = {f"masks/{index}.png": truth for index, truth in enumerate(truths)}
    files |= {f"images/{index}.jpg": texture(index, truth.shape[::-1]) for index, truth in enumerate(truths)}
    return evaluate(read_dataset(write(root, files | {"classes.txt": NAMES})).samples, in_turn(predictions))


def test_pooled_metrics_equal_scikit_learns(tmp_path):
    random = np.random.default_rng(0)
    truths = [random.choice(np.uint8([0, 1, 2, 255]), (20 + 9 * n, 30), p=[0.6, 0.1, 0.2, 0.1]) for n in range(4)]
    guesses = [
        np.where(random.random(t.shape) < 0.2 * n, t % 3, random.integers(3, size=t.shape))
        for n, t in enumerate(truths)
    ]
    scores = scored(tmp_path, truths, guesses)

    true, guess = np.concatenate(truths).ravel(), np.concatenate(guesses).ravel()
    true, guess = true[true != 255], guess[true != 255]
    iou = metrics.jaccard_score(true, guess, average=None)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(true, guess)
    for ours, theirs in (scores.iou, iou), (scores.precision, precision), (scores.recall, recall), (scores.f1, f1):
        assert list(ours.values()) == pytest.approx(theirs[1:])
    assert scores.confusion == metrics.confusion_matrix(true, guess).tolist()
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(true, guess))
    assert scores.mpa == pytest.approx(metrics.balanced_accuracy_score(true, guess))
    assert (scores.miou, scores.miou_with_background) == pytest.approx((iou[1:].mean(), iou.mean()))


def test_an_absent_class_is_left_out_of_the_mean(tmp_path):
    crack = TRUTH * (TRUTH == 1)
    scores = scored(tmp_path, [crack], [crack])

    assert (scores.iou, scores.miou, scores.mpa) == ({"crack": 1, "spalling": None}, 1, 1)
    assert scores.iou_interval["crack"] is None


def test_an_unlabelled_class_is_not_scored_and_an_unpredicted_one_is_missed(tmp_path):
    scores = evaluate(read_dataset(mask_set(tmp_path)).samples, lambda rgb: {"corrosion": TRUTH < 9})

    assert scores.iou == {"crack": 0, "spalling": 0, "corrosion": None}
    assert scores.false_alarms_per_photo["corrosion"] is None
    assert np.array(scores.confusion)[:, 1:].sum() == 0


def test_overlapping_classes_score_whole_and_flatten_with_the_crack_on_top(tmp_path):
    shapes = [shape("crack"), shape("spalling", [(0, 0), (96, 20)], "rectangle")]
    samples = read_dataset(write(tmp_path, {"pier.jpg": texture(1), "pier.json": labelme(shapes)})).samples
    band = np.indices(TRUTH.shape)[0] < 20
    scores = evaluate(samples, lambda rgb: {"spalling": band})

    assert scores.iou == {"crack": 0, "spalling": 1}
    assert scores.confusion[1:] == [[0, 0, 240], [0, 0, 96 * 20 - 240]]


def test_the_interval_matches_the_spread_between_photos_and_the_worst_come_first(tmp_path):
    scores = scored(tmp_path, [TRUTH] * 20, [TRUTH] * 10 + [TRUTH * (TRUTH == 2)] * 9 + [TRUTH * 0])

    assert scores.iou["crack"] == 0.5
    assert scores.iou_interval["crack"] == pytest.approx((0.28, 0.72), abs=0.04)  # Binomial: 0.5 ± 1.96 √(0.25 / 20).
    assert next(iter(scores.worst_photos)) == "19.jpg"
    assert sum(scores.worst_photos.values()) == pytest.approx(1)


def test_a_mask_of_another_kind_is_refused(tmp_path):
    with pytest.raises(UsageError, match="must be bool"):
        evaluate(read_dataset(mask_set(tmp_path)).samples, lambda rgb: {"crack": rgb[..., 0]})


def line(row, width=1, length=200):
    mask = np.zeros((60, 220), bool)
    mask[row : row + width, 10 : 10 + length] = True
    return mask


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [(line(16, 9), 1), (line(24), 1), (line(25), 0), (line(20, length=96), 2 / 3), (line(20) | line(40), 2 / 3)],
)
def test_centreline_f1_forgives_width_and_four_pixels(predicted, expected):
    assert centreline_f1([(predicted, line(20).view(np.uint8))]) == pytest.approx(expected, abs=0.005)


def test_centreline_f1_pools_photos_and_is_absent_without_lines():
    nothing = line(0, 0)

    assert centreline_f1([(line(20), line(20)), (nothing, line(20, length=50))]) == pytest.approx(2 * 0.8 / 1.8)
    assert centreline_f1([(nothing, nothing)]) is None


def test_defects_are_found_by_half_and_alarms_count_only_where_judged():
    plane = (line(5) | line(20) | line(30, length=3)).astype(np.uint8)
    plane[48:] = 255
    counts = count(line(6, length=120) | line(20, length=40) | line(40, length=9) | line(55), plane)

    assert (counts.defects, counts.found_defects, counts.false_alarms) == (2, 1, 1)


def test_curves_equal_thresholding():
    random = np.random.default_rng(1)
    plane = random.choice(np.uint8([0, 1, 255]), (40, 50))
    probability = (random.integers(0, 180, plane.shape) + 70 * (plane == 1)).astype(np.uint8)
    curve = curve_of(histogram(probability[:9], plane[:9]) + histogram(probability[9:], plane[9:]))

    true, levels = plane[plane != 255], probability[plane != 255]
    for level in 0, 100, 200:
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(true, levels > level, average="binary")
        ours = curve.precision[level], curve.recall[level], curve.f1[level], curve.iou[level]
        assert ours == pytest.approx((precision, recall, f1, metrics.jaccard_score(true, levels > level)))
    assert curve.best()[1] == curve.iou[round(curve.best()[0] * 255)] == curve.iou.max()
    assert curve_of(histogram(probability, plane * 0)).best() is None
