"""The losses. Targets are (N, classes, H, W) of 0 sound, 1 defect, 2 its centreline, or IGNORE, which adds no loss."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from bridgeseg.records import IGNORE
from bridgeseg.training.config import Loss

POOLED = (0, 2, 3)  # Over the whole batch: most single crops hold none of a rare class.
ABSENT = -1e4  # The logit of a class that plays no part.


class BinaryCrossEntropy(torch.autograd.Function):
    """The sum over the judged pixels. PyTorch's own takes five times as long on a CPU, nearly all of it in `log1p`."""

    @staticmethod
    def forward(context: Any, logits: Tensor, probabilities: Tensor, truth: Tensor, judged: Tensor) -> Tensor:
        """`probabilities` are the logits' sigmoids. They and `truth` are 0 where nothing is judged."""
        context.save_for_backward(probabilities, truth)
        softplus = logits.relu().sub_(logits.abs().sigmoid_().log_())
        return softplus.mul_(judged).addcmul_(logits, truth, value=-1).sum()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        probabilities, truth = context.saved_tensors
        return (probabilities - truth).mul_(gradient), None, None, None


def dice_scores(probabilities: Tensor, truth: Tensor) -> Tensor:
    """Each class's. One that is nowhere judged scores 1, with no gradient."""
    overlap, sizes = (probabilities * truth).sum(POOLED), probabilities.sum(POOLED) + truth.sum(POOLED)
    return (2 * overlap + 1) / (sizes + 1)


def centreline_loss(probabilities: Tensor, targets: Tensor) -> Tensor:
    """The share of the true centreline that is missed. A hairline counts by its length here, not by its area."""
    line = (targets == 2).float()
    return 1 - ((probabilities * line).sum() + 1) / (line.sum() + 1)


def sigmoid_loss(logits: Tensor, targets: Tensor, weights: Loss) -> Tensor:
    """One independent probability for each class."""
    judged = targets.float().ne_(IGNORE)
    truth, probabilities = targets.float().clamp_(max=1).mul_(judged), logits.sigmoid() * judged
    entropy = BinaryCrossEntropy.apply(logits, probabilities.detach(), truth, judged)
    # Dice on a class that the batch lacks rewards predicting none of it, and a rare class then never recovers.
    dice = ((1 - dice_scores(probabilities, truth)) * truth.amax(POOLED)).mean()
    loss = weights.cross_entropy * entropy / judged.sum().clamp(min=1) + weights.dice * dice
    return loss + weights.centreline * centreline_loss(probabilities, targets) if weights.centreline else loss


def softmax_loss(logits: Tensor, targets: Tensor, weights: Loss) -> Tensor:
    """Background in channel 0, then the classes, top first. Where they overlap, the top one is the truth."""
    judged = targets != IGNORE
    present = (targets > 0) & judged
    top = present & (present.cumsum(1) == 1)
    truth = torch.cat([~top.any(1, keepdim=True), top], 1).float()
    # What is not labelled here may well be there: its probability counts as the background's.
    rest = torch.cat([logits[:, :1], logits[:, 1:].masked_fill(judged, ABSENT)], 1).logsumexp(1, keepdim=True)
    log_probabilities = torch.cat([rest, logits[:, 1:].masked_fill(~judged, ABSENT)], 1).log_softmax(1)
    counted = judged.any(1, keepdim=True).float()
    probabilities = log_probabilities.exp() * counted
    return (
        weights.cross_entropy * -(log_probabilities * truth).sum() / counted.sum().clamp(min=1)
        + weights.dice * (1 - dice_scores(probabilities, truth * counted).mean())
        + weights.centreline * centreline_loss(probabilities[:, 1:], targets * top)
    )


def total_loss(output: Tensor | tuple[Tensor, ...], targets: Tensor, weights: Loss, exclusive: bool) -> Tensor:
    """Return the main loss plus the auxiliary outputs', in float32: Dice sums overflow half precision."""
    loss_of = softmax_loss if exclusive else sigmoid_loss
    main, *auxiliary = output if isinstance(output, tuple) else (output,)
    loss = loss_of(main.float().contiguous(), targets, weights)
    for logits in auxiliary:
        loss = loss + weights.auxiliary * loss_of(logits.float().contiguous(), targets, weights)
    return loss


def distillation_loss(output: Tensor | tuple[Tensor, ...], taught: Tensor) -> Tensor:
    """The cross-entropy against a teacher's probabilities, also where nobody judged."""
    main = output[0] if isinstance(output, tuple) else output
    return functional.binary_cross_entropy_with_logits(main.float().contiguous(), taught.float())
