"""`few-shot`: a new class from a few photos, on the features of a frozen DINOv2.

DINOv2 knows materials and objects already, but only in patches of 14 px. A small head reads three of its blocks, and
a shallow convolutional path on the photo itself puts edges and thin parts, such as bars, back at half size.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Config, Dinov2Model

from bridgeseg.nets.layers import conv_norm, crop_to, pad_to
from bridgeseg.nets.weights import downloading

WEIGHTS = "facebook/dinov2-small"
PATCH_PX, WIDTH, BLOCKS = 14, 384, 12


class FewShotOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    blocks: Annotated[int, msgspec.Meta(ge=4, le=BLOCKS)] = BLOCKS  # How many of DINOv2's blocks are kept.
    trained_blocks: Annotated[int, msgspec.Meta(ge=0, le=BLOCKS)] = 0  # How many of the last of those learn.
    # The side of the square that becomes one token. Time falls with its square; the edges keep their detail.
    patch_px: Annotated[int, msgspec.Meta(ge=PATCH_PX, le=2 * PATCH_PX)] = PATCH_PX


def resize(small: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(small, size=like.shape[2:], mode="bilinear")


def stretching(square: Tensor, length: int) -> Tensor:
    """Return the matrix that resizes one axis bicubically, which ONNX Runtime does far faster than a resize."""
    side = int(square.shape[-1])
    unit = torch.eye(side, device=square.device)[None, None]
    return functional.interpolate(unit, size=(length, side), mode="bicubic")[0, 0].float()


class FewShot(nn.Module):
    """(N, 3, H, W) to logits (N, classes, H, W), for any H and W."""

    def __init__(self, classes: int, options: FewShotOptions, pretrained: bool) -> None:
        super().__init__()
        if pretrained:
            with downloading(WEIGHTS):
                dino = Dinov2Model.from_pretrained(WEIGHTS)
        else:
            dino = Dinov2Model(Dinov2Config(hidden_size=WIDTH, num_attention_heads=6, image_size=518))
        dino.set_attn_implementation("eager")  # On a CPU the fused kernel takes twice as long in bfloat16.
        self.patches = dino.embeddings.patch_embeddings.projection.requires_grad_(False)
        self.blocks = dino.encoder.layer[: options.blocks].requires_grad_(False)
        self.blocks[max(0, options.blocks - options.trained_blocks) :].requires_grad_(True)
        places = dino.embeddings.position_embeddings.detach()
        self.summary = nn.Buffer(dino.embeddings.cls_token.detach() + places[:, :1])
        self.places = nn.Buffer(places[:, 1:].transpose(1, 2).unflatten(2, (37, 37)).contiguous())
        self.patch_px = options.patch_px
        self.taps = (options.blocks // 2, options.blocks * 3 // 4, options.blocks)
        self.read = nn.Sequential(nn.Dropout2d(0.1), conv_norm(3 * WIDTH, 128, 1), conv_norm(128, 128, 3))
        self.narrow = conv_norm(128, 32, 1)
        self.half_size, self.quarter_size = (
            conv_norm(3, 16, 3, stride=2),
            nn.Sequential(conv_norm(16, 32, 3, stride=2), conv_norm(32, 32, 3)),
        )
        self.mix_quarter = nn.Sequential(conv_norm(64, 32, 3), conv_norm(32, 16, 1))
        self.mix_half = conv_norm(32, 16, 3)
        self.head = nn.ModuleList([nn.Conv2d(128, classes, 1), nn.Conv2d(16, classes, 1)])

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.blocks.parameters()

    def tokens(self, image: Tensor) -> Tensor:
        """Return the patches' embeddings with their positions, (N, 384, H / 14, W / 14)."""
        grid = self.patches(image)
        down, across = (stretching(self.places, side) for side in grid.shape[2:])
        with torch.autocast(image.device.type, enabled=False):
            # The quantiser would take `places` for weights if it stood on the right.
            return grid + down @ (self.places @ across.T)

    def encode(self, tokens: Tensor, taps: Sequence[int]) -> Tensor:
        """Take (N, tokens, 384) through the blocks, and return the outputs of those in `taps` side by side."""
        tokens, tapped = torch.cat([self.summary.expand(tokens.shape[0], -1, -1), tokens], 1), []
        for depth, block in zip(range(1, max(taps) + 1), self.blocks, strict=False):
            tokens = block(tokens)
            if depth in taps:
                tapped.append(functional.layer_norm(tokens[:, 1:], (WIDTH,)))
        return torch.cat(tapped, 2)

    def features(self, image: Tensor) -> Tensor:
        """Return the tapped blocks' tokens as one map, with a cell for each patch."""
        if self.patch_px != PATCH_PX:
            size = [side // self.patch_px * PATCH_PX for side in image.shape[2:]]
            image = functional.interpolate(image, size=size, mode="bilinear")
        grid = self.tokens(image)
        encoded = self.encode(grid.flatten(2).transpose(1, 2), self.taps)
        return encoded.transpose(1, 2).reshape(grid.shape[0], 3 * WIDTH, grid.shape[2], grid.shape[3])

    def forward(self, image: Tensor) -> Tensor:
        padded = pad_to(image, self.patch_px)
        meaning = self.read(self.features(padded))
        half = self.half_size(padded)
        quarter = self.quarter_size(half)
        quarter = self.mix_quarter(torch.cat([quarter, resize(self.narrow(meaning), quarter)], 1))
        half = self.mix_half(torch.cat([half, resize(quarter, half)], 1))
        logits = resize(self.head[0](meaning), half) + self.head[1](half) - 2  # Defects are rare: start from there.
        return crop_to(resize(logits, padded), image)
