import itertools
from unittest.mock import patch

import numpy as np
import pytest
import torch

from bridgeseg.training import make_config
from bridgeseg.training.feeding import feed, on_device


@pytest.mark.parametrize(("device", "in_background"), [("cuda", True), ("mps", False), ("xpu", False), ("cpu", False)])
def test_only_cuda_copies_batches_in_the_background(device, in_background):
    with patch.object(torch.Tensor, "to") as copy:
        on_device(np.zeros(3, np.uint8), torch.device(device))

    copy.assert_called_once_with(torch.device(device), non_blocking=in_background)


class Numbered:
    """Batches whose crops hold their number, with one marked corner."""

    def __init__(self, repeats):
        self.config, self.asked = make_config({"workers": 0, "augment": {"repeats": repeats}}), []

    def __getitem__(self, number):
        self.asked.append(number)
        photos = np.full((2, 4, 4, 3), number, np.uint8)
        photos[:, 0, 1] = 255
        return photos, photos[:, None, ..., 0].copy()


def test_repeats_show_each_batch_in_every_orientation_with_its_labels_and_resume_alike():
    def steps(first, count):
        fed = feed(batches := Numbered(8), first, torch.device("cpu"), teacher=lambda photos: photos[:, None, ..., 1])
        return list(itertools.islice(fed, count)), batches.asked

    (whole, asked), (resumed, _) = steps(0, 400), steps(333, 67)

    assert asked == list(range(50))
    assert len({batch.photos.numpy().tobytes() for batch in whole if batch.photos.min() == 3}) == 8
    assert all(torch.equal(batch.photos[:, None, ..., 0], part) for batch in whole for part in batch[1:])
    assert all(torch.equal(one.photos, other.photos) for one, other in zip(whole[333:], resumed, strict=True))
