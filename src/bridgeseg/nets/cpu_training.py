"""Equal forms of the operations whose usual kernels are slow when a CPU trains."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def trains_on_cpu(maps: Tensor) -> bool:
    return maps.requires_grad and maps.device.type == "cpu" and not torch.jit.is_tracing()


def dense_gradient(maps: Tensor) -> Tensor:
    """For an enlarged map that is then concatenated: a resize takes four times as long over a slice of a gradient."""
    if trains_on_cpu(maps):
        maps.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))
    return maps


def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """With as few keys as MiT has, two matrix products take a third of the fused kernel's time."""
    if not trains_on_cpu(query):
        return functional.scaled_dot_product_attention(query, key, value)
    return (query @ (key * key.shape[-1] ** -0.5).mT).softmax(-1) @ value


class Pointwise(nn.Conv2d):
    """A 1x1 convolution, as a matrix product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, input: Tensor) -> Tensor:
        if not trains_on_cpu(input):
            return super().forward(input)
        return functional.linear(input.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)


class Dropout(nn.Dropout):
    """Uniform numbers are drawn more than twice as fast as Bernoulli ones."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and trains_on_cpu(input)):
            return super().forward(input)
        kept = torch.rand_like(input, dtype=torch.float32).ge_(self.p)
        return input * kept.div_(1 - self.p).to(input.dtype)
