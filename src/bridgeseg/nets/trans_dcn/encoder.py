"""The Transformer encoder (section 3.3), which is SegFormer's MiT. Inside a stage, maps are (N, H, W, C)."""

import re

import torch
from timm.layers import DropPath
from torch import Tensor, nn
from torch.nn import functional

from bridgeseg.errors import InputError
from bridgeseg.nets.backbone import MOBILENET_WIDTHS, TimmBackbone, mobilenet_stages
from bridgeseg.nets.cpu_training import Pointwise, attention
from bridgeseg.nets.trans_dcn.options import EncoderOptions
from bridgeseg.nets.weights import downloading, read_weights

HEAD_WIDTH = 64
REDUCTIONS = (8, 4, 2, 1)
DEEPEST_DROP_RATE = 0.1

# From the tensor names of a published MiT checkpoint to ours.
PUBLISHED_NAMES = (
    (r"^(segformer\.)?encoder\.", ""),
    (r"^patch_embeddings\.(\d)\.proj", r"stages.\1.merging.conv"),
    (r"^patch_embeddings\.(\d)\.layer_norm", r"stages.\1.merging.norm"),
    (r"^layer_norm\.(\d)", r"stages.\1.norm"),
    (r"^block\.(\d)", r"stages.\1.blocks"),
    (r"layer_norm_1", "attention_norm"),
    (r"layer_norm_2", "fnn_norm"),
    (r"self\.sr", "reduction.conv"),
    (r"self\.layer_norm", "reduction.norm"),
    (r"self\.|\.dense(?=\.)", ""),
    (r"mlp\.dense1", "fnn.widen"),
    (r"mlp\.dwconv\.dwconv", "fnn.depthwise"),
    (r"mlp\.dense2", "fnn.narrow"),
)


def channels_first(maps: Tensor) -> Tensor:
    return maps.permute(0, 3, 1, 2)


def channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1)


class OverlapPatchMerging(nn.Module):
    """Section 3.3.1: a strided convolution and a layer norm, from (N, C, H, W) to (N, H / s, W / s, C').

    With the kernel equal to the stride and no padding, this is also the spatial reduction of eq. 5.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, padding: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding)
        self.norm = nn.LayerNorm(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return self.norm(channels_last(self.conv(maps)))


class SpatialReductionAttention(nn.Module):
    """Eq. 1, 5 and 6: multi-head attention whose keys and values come from a map R times smaller on each axis."""

    def __init__(self, width: int, reduction: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.reduction = OverlapPatchMerging(width, width, reduction, reduction, 0) if reduction > 1 else None

    def forward(self, maps: Tensor) -> Tensor:
        reduced = maps if self.reduction is None else self.reduction(channels_first(maps))
        query, key, value = (
            tokens.reshape(maps.shape[0], -1, self.heads, HEAD_WIDTH).transpose(1, 2)
            for tokens in (self.query(maps), self.key(reduced), self.value(reduced))
        )
        attended = attention(query, key, value)
        return self.output(attended.transpose(1, 2).reshape(maps.shape))


class FNN(nn.Module):
    """Eq. 7: the feed-forward network, whose depthwise convolution stands in for a position embedding.

    Its two linear layers are 1x1 convolutions, so an exported graph transposes C channels and never 4C.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.widen = Pointwise(width, 4 * width)
        self.depthwise = nn.Conv2d(4 * width, 4 * width, 3, padding=1, groups=4 * width)
        self.narrow = Pointwise(4 * width, width)

    def forward(self, maps: Tensor) -> Tensor:
        return channels_last(self.narrow(functional.gelu(self.depthwise(self.widen(channels_first(maps))))))


class TransformerBlock(nn.Module):
    """Eq. 8: attention, then the feed-forward network, each after a layer norm and inside a residual."""

    def __init__(self, width: int, reduction: int, drop_rate: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = SpatialReductionAttention(width, reduction)
        self.fnn_norm = nn.LayerNorm(width)
        self.fnn = FNN(width)
        self.drop = DropPath(drop_rate)

    def forward(self, maps: Tensor) -> Tensor:
        maps = maps + self.drop(self.attention(self.attention_norm(maps)))
        return maps + self.drop(self.fnn(self.fnn_norm(maps)))


class Stage(nn.Module):
    """One row of table 1, from (N, C, H, W) to (N, C', H / s, W / s)."""

    def __init__(self, inputs: int, width: int, stride: int, reduction: int, drop_rates: list[float]) -> None:
        super().__init__()
        self.merging = OverlapPatchMerging(inputs, width, 2 * stride - 1, stride, stride - 1)
        self.blocks = nn.Sequential(*(TransformerBlock(width, reduction, rate) for rate in drop_rates))
        self.norm = nn.LayerNorm(width)

    def forward(self, maps: Tensor) -> Tensor:
        return channels_first(self.norm(self.blocks(self.merging(maps))))


class TransformerEncoder(nn.Module):
    """Table 1: 3@512 to [64@128, 128@64, 320@32, 512@16]."""

    def __init__(self, widths: tuple[int, ...], depths: tuple[int, ...]) -> None:
        super().__init__()
        self.widths = widths
        rates = iter(DEEPEST_DROP_RATE * block / (sum(depths) - 1) for block in range(sum(depths)))
        self.stages = nn.ModuleList(
            Stage(inputs, width, stride, reduction, [next(rates) for _ in range(depth)])
            for inputs, width, stride, reduction, depth in zip(
                (3, *widths[:3]), widths, (4, 2, 2, 2), REDUCTIONS, depths, strict=True
            )
        )
        initialise(self)

    def forward(self, maps: Tensor) -> list[Tensor]:
        return [maps := stage(maps) for stage in self.stages]

    def load_published(self, source: str) -> None:
        """Load a MiT checkpoint in Hugging Face's layout, from the hub or a folder."""
        other_ways = (
            'set the option weights to a folder that holds them, set backbone to a timm model such as "resnet50",'
        )
        with downloading(source, other_ways):
            published = {_our_name(name): tensor for name, tensor in read_weights(source).items()}
        ours = self.state_dict()
        theirs = {name: tensor.squeeze().shape for name, tensor in published.items() if name.startswith("stages.")}
        if theirs != {name: tensor.squeeze().shape for name, tensor in ours.items()}:
            raise InputError(
                f"The weights {source} do not fit an encoder of these widths and depths. "
                "Set the option weights to a MiT that does, or start from random weights with --no-pretrained."
            )
        self.load_state_dict({name: published[name].reshape(tensor.shape) for name, tensor in ours.items()})


class HybridEncoder(nn.Module):
    """The slim encoder: a pretrained MobileNet down to stride 16, then table 1's fourth stage for the whole view."""

    def __init__(self, width: int, depth: int, pretrained: bool) -> None:
        super().__init__()
        stem, first, second, third, _ = mobilenet_stages(pretrained)
        fourth = Stage(MOBILENET_WIDTHS[3], width, 2, REDUCTIONS[3], [0.0] * depth)
        initialise(fourth)
        self.widths = (*MOBILENET_WIDTHS[1:4], width)
        self.stages = nn.ModuleList([nn.Sequential(stem, first), second, third, fourth])

    def forward(self, maps: Tensor) -> list[Tensor]:
        return [maps := stage(maps) for stage in self.stages]


def build_encoder(options: EncoderOptions, pretrained: bool) -> TransformerEncoder | HybridEncoder | TimmBackbone:
    if options.backbone == "hybrid":
        return HybridEncoder(options.widths[3], options.depths[3], pretrained)
    if options.backbone != "mit":
        return TimmBackbone(options.backbone, (4, 8, 16, 32), pretrained)
    encoder = TransformerEncoder(options.widths, options.depths)
    if pretrained:
        encoder.load_published(options.weights)
    return encoder


def _our_name(name: str) -> str:
    for pattern, replacement in PUBLISHED_NAMES:
        name = re.sub(pattern, replacement, name)
    return name


@torch.no_grad()
def initialise(module: nn.Module) -> None:
    """MiT's start: linear layers (and 1x1 convolutions) normal at 0.02, other convolutions He by fan-out."""
    for layer in module.modules():
        if not isinstance(layer, nn.Linear | nn.Conv2d):
            continue
        if isinstance(layer, nn.Linear) or layer.kernel_size == (1, 1):
            layer.weight.normal_(std=0.02)
        else:
            fan_out = layer.kernel_size[0] * layer.kernel_size[1] * layer.out_channels // layer.groups
            layer.weight.normal_(std=(2 / fan_out) ** 0.5)
        if layer.bias is not None:
            layer.bias.zero_()
