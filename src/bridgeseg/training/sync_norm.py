"""Batch norm over the batches of all processes.

torch's SyncBatchNorm runs on GPUs alone, and converting to it drops the activation that timm keeps inside its norm
layers. Catching the function that all of them call works on any device and leaves the network as it is.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


class SumOverProcesses(torch.autograd.Function):
    """The sum of a tensor over all processes. Each process's loss depends on it, so gradients are summed too."""

    @staticmethod
    def forward(ctx: Any, part: Tensor) -> Tensor:
        torch.distributed.all_reduce(total := part.clone(memory_format=torch.contiguous_format))
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return SumOverProcesses.apply(gradients[0])


def shared_batch_norm(
    maps: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    """`functional.batch_norm` in training. Every process has a batch of the same size."""
    wide, over = maps.float(), [axis for axis in range(maps.ndim) if axis != 1]
    count = maps.numel() // maps.shape[1] * torch.distributed.get_world_size()
    mean = SumOverProcesses.apply(wide.sum(over, keepdim=True)) / count
    variance = SumOverProcesses.apply((wide - mean).square().sum(over, keepdim=True)) / count
    if running_mean is not None and running_var is not None:
        running_mean.lerp_(mean.detach().flatten(), momentum)
        running_var.lerp_(variance.detach().flatten() * count / (count - 1), momentum)
    normed = (wide - mean) * (variance + eps).rsqrt()
    if weight is not None and bias is not None:
        normed = normed * weight.view_as(mean) + bias.view_as(mean)
    return normed.to(maps.dtype)


class SharedBatchNorm(TorchFunctionMode):
    """Inside this context, every batch norm that is training pools its statistics over all processes."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        return (shared_batch_norm if func is functional.batch_norm and kwargs["training"] else func)(*args, **kwargs)
