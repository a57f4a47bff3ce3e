"""Two variants of batch normalisation that Trans-DCN's decoder needs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.nets.layers import he_conv


class SharedConvNorm(nn.Module):
    """A 1x1 convolution, batch norm and leaky ReLU whose weights serve several different inputs.

    Each use keeps its own running statistics. One blended set would fit none of the inputs, and the network would
    compute something else in evaluation than it did in training.
    """

    def __init__(self, inputs: int, outputs: int, uses: int, bias: bool) -> None:
        super().__init__()
        self.conv = he_conv(inputs, outputs, bias=bias)
        self.statistics = nn.ModuleList(nn.BatchNorm2d(outputs, affine=False) for _ in range(uses))
        self.gain, self.shift = nn.Parameter(torch.ones(outputs)), nn.Parameter(torch.zeros(outputs))

    def forward(self, maps: Tensor, use: int) -> Tensor:
        normal = self.statistics[use](self.conv(maps))
        gain, shift = (vector.to(normal.dtype)[:, None, None] for vector in (self.gain, self.shift))
        return functional.leaky_relu(normal * gain + shift)


class PooledNorm(nn.BatchNorm2d):
    """Batch norm of (N, C, 1, 1). A batch of one has no spread, so it is normalised by the running statistics."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.shape[0] == 1:
            return functional.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)
        return super().forward(input)
