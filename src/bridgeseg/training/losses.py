"""The losses. Targets are (N, classes, H, W) of 0 sound, 1 defect, 2 its centreline, or IGNORE, which adds no loss."""

import torch
from torch import Tensor
from torch.nn import functional

from bridgeseg.records import IGNORE
from bridgeseg.training.config import Loss

POOLED = (0, 2, 3)  # Over the whole batch: most single crops hold none of a rare class.
ABSENT = -1e4  # The logit of a class that plays no part.


def dice_loss(probabilities: Tensor, truth: Tensor) -> Tensor:
    """One minus the classes' mean Dice score. A class that is nowhere judged scores 1, with no gradient."""
    overlap, sizes = (probabilities * truth).sum(POOLED), probabilities.sum(POOLED) + truth.sum(POOLED)
    return 1 - ((2 * overlap + 1) / (sizes + 1)).mean()


def centreline_loss(probabilities: Tensor, targets: Tensor) -> Tensor:
    """The share of the true centreline that is missed. A hairline counts by its length here, not by its area."""
    line = (targets == 2).float()
    return 1 - ((probabilities * line).sum() + 1) / (line.sum() + 1)


def sigmoid_loss(logits: Tensor, targets: Tensor, weights: Loss) -> Tensor:
    """One independent probability for each class."""
    judged = (targets != IGNORE).float()
    truth, probabilities = (targets > 0) * judged, logits.sigmoid() * judged
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, judged, reduction="sum")
    # Dice on a class that the batch lacks rewards predicting none of it, and a rare class then never recovers.
    shown = truth.amax(POOLED, keepdim=True)
    return (
        weights.cross_entropy * entropy / judged.sum().clamp(min=1)
        + weights.dice * dice_loss(probabilities * shown, truth)
        + weights.centreline * centreline_loss(probabilities, targets)
    )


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
        + weights.dice * dice_loss(probabilities, truth * counted)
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
