"""Weight averaging (a "model soup"): the mean of a fine-tuned network and its start keeps what either knows."""

from torch import Tensor


def averaged(learnt: dict[str, Tensor], start: dict[str, Tensor]) -> dict[str, Tensor]:
    """Counters, such as a batch norm's, stay the learnt ones."""
    return {name: (own + start[name]) / 2 if own.is_floating_point() else own for name, own in learnt.items()}
