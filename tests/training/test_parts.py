import numpy as np
import pytest
import torch
from torch.nn import functional

from bridgeseg.datasets import read_dataset
from bridgeseg.records import IGNORE
from bridgeseg.segment.card import WorkingScale
from bridgeseg.training.config import Augment, Loss, Optimiser, make_config
from bridgeseg.training.crops import Batches, cut
from bridgeseg.training.losses import total_loss
from bridgeseg.training.optimiser import rate_at
from bridgeseg.training.photos import PhotoPool, TrainingPhoto, graded


def random_targets(*shape):
    return torch.randint(3, shape, generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


def test_a_class_that_a_photo_does_not_label_gets_no_gradient():
    logits, targets = torch.randn(2, 2, 8, 8, requires_grad=True), random_targets(2, 2, 8, 8)
    targets[0, 1] = IGNORE

    total_loss(logits, targets, Loss(), exclusive=False).backward()

    assert not logits.grad[0, 1].any()
    assert logits.grad[1, 1].all()


def test_the_sigmoid_cross_entropy_and_its_gradient_are_pytorchs_even_for_extreme_logits():
    logits, targets = (40 * torch.randn(2, 2, 8, 8)).requires_grad_(), random_targets(2, 2, 8, 8)
    targets[0, 1, :4] = IGNORE
    judged = targets != IGNORE

    ours = total_loss(logits, targets, Loss(dice=0, centreline=0), exclusive=False)
    theirs = functional.binary_cross_entropy_with_logits(logits[judged], (targets[judged] > 0).float())

    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, logits), torch.autograd.grad(theirs, logits))


def test_dice_does_not_push_down_a_class_that_the_batch_lacks():
    logits, targets = torch.randn(2, 2, 8, 8, requires_grad=True), random_targets(2, 2, 8, 8)
    targets[:, 1] = 0

    total_loss(logits, targets, Loss(cross_entropy=0), exclusive=False).backward()

    assert (logits.grad[:, 0].any(), logits.grad[:, 1].any()) == (True, False)


def test_under_a_softmax_an_unlabelled_class_is_as_good_as_background():
    targets = torch.tensor([0, IGNORE], dtype=torch.uint8).view(1, 2, 1, 1)
    background, labelled, unlabelled = (
        total_loss(row.view(1, 3, 1, 1), targets, Loss(), True) for row in 9 * torch.eye(3)
    )

    torch.testing.assert_close(background, unlabelled)
    assert labelled > 8


def test_the_softmax_loss_is_cross_entropy_on_the_top_class():
    logits, targets = torch.randn(2, 3, 8, 8), random_targets(2, 2, 8, 8)
    flat = torch.where(targets[:, 0] > 0, 1, torch.where(targets[:, 1] > 0, 2, 0))

    loss = total_loss((logits, logits), targets, Loss(2, 0, 0, 0.5), exclusive=True)

    torch.testing.assert_close(loss, 3 * functional.cross_entropy(logits, flat))


@pytest.mark.parametrize("exclusive", [False, True])
def test_a_batch_with_nothing_judged_has_no_loss(exclusive):
    logits = torch.randn(2, 1 + exclusive, 512, 512).half()

    assert total_loss(logits, torch.full((2, 1, 512, 512), IGNORE, dtype=torch.uint8), Loss(), exclusive) == 0


def test_the_schedule_warms_up_decays_and_holds():
    settings = Optimiser(rate=1, warmup=0.1, hold=0.1, floor=0.01)

    assert [rate_at(at, settings) for at in (0, 0.1, 0.5, 0.9, 1)] == pytest.approx([0.1, 1, 0.505, 0.01, 0.01])


@pytest.mark.parametrize("seed", range(12))
def test_targets_stay_on_their_pixels_however_a_crop_is_turned(seed):
    mask = np.zeros((90, 140), bool)
    mask[30:36, 10:120] = mask[10:80, 60:64] = True
    rgb = np.dstack([mask * np.uint8(255)] * 3)
    photo = TrainingPhoto(rgb, {"crack": graded("crack", mask)}, {}, [np.argwhere(mask)[:, ::-1]])

    crop, (crack, other) = cut(np.random.default_rng(seed), photo, ["crack", "spalling"], 96, Augment())

    assert (crack[crop[..., 0] > 160] > 0).all()
    assert (crack[crop[..., 0] < 60] == 0).all()
    assert (crack == 2).any()
    assert (other == IGNORE).all()


def test_a_large_set_is_held_a_few_photos_at_a_time_and_batches_do_not_depend_on_the_cache(cracks):
    def batches():
        samples = read_dataset(cracks).samples * 50
        pool = PhotoPool(samples, [1] * len(samples), ["crack"], WorkingScale(), cache_mb=1, seed=0)
        return Batches(pool, make_config({"crop_px": 128, "batch": 4}))

    long_run, seen = batches(), set()
    for step in range(60):
        crops, _ = long_run[step]
        seen |= set(long_run.pool.cache)

    assert len(long_run.pool.cache) <= 12 < 40 < len(seen)
    assert np.array_equal(crops, batches()[59][0])
