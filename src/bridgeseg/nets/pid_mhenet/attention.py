"""MFEDB's two attention modules. Both keep the shape (N, C, H, W)."""

from torch import Tensor, nn


class EMA(nn.Module):
    """Efficient multi-scale attention (Ouyang et al., 2023): one spatial gate for each group of channels."""

    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        self.group_width = width // groups
        self.strips = nn.Conv2d(self.group_width, self.group_width, 1)
        self.norm = nn.GroupNorm(self.group_width, self.group_width)
        self.local = nn.Conv2d(self.group_width, self.group_width, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        groups = maps.reshape(-1, self.group_width, maps.shape[2], maps.shape[3])
        rows, columns = (self.strips(groups.mean(axis, keepdim=True)).sigmoid() for axis in (3, 2))
        wide, local = self.norm(groups * rows * columns), self.local(groups)
        gate = (_channel_weights(wide) * local + _channel_weights(local) * wide).sum(1, keepdim=True)
        return (groups * gate.sigmoid()).reshape(maps.shape)


def _channel_weights(maps: Tensor) -> Tensor:
    return maps.mean((2, 3), keepdim=True).softmax(1)


class CAE(nn.Module):
    """Eq. 6 and 7: x + a * x * context. The context is one vector for the whole map, and `a` a gate per pixel."""

    def __init__(self, width: int, softmax_gate: bool) -> None:
        super().__init__()
        self.key = nn.Conv2d(width, 1, 1)
        self.value = nn.Conv2d(width, width, 1)
        self.gate = nn.Conv2d(width, 1, 1)
        self.softmax_gate = softmax_gate
        for parameter in self.value.parameters():
            nn.init.zeros_(parameter)  # The block starts as the identity.

    def forward(self, maps: Tensor) -> Tensor:
        # The weights sum to one, so w_v can be applied once to the weighted mean, not to every pixel before it.
        context = self.value((maps * _spatial_softmax(self.key(maps))).sum((2, 3), keepdim=True))
        gate = _spatial_softmax(self.gate(maps)) if self.softmax_gate else self.gate(maps).sigmoid()
        return maps + gate * maps * context


def _spatial_softmax(maps: Tensor) -> Tensor:
    return maps.flatten(2).softmax(2).reshape(maps.shape)
