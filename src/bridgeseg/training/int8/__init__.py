"""Eight-bit weights and activations for a model file, and what they cost in IoU."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static

from bridgeseg.records import IGNORE, Rgb
from bridgeseg.segment.model import model_of, open_session
from bridgeseg.training.crops import Targets
from bridgeseg.training.int8.balance import balance
from bridgeseg.training.int8.rounding import round_weights
from bridgeseg.training.int8.stem import read_bytes_directly, skip_requantising
from bridgeseg.training.int8.upsampling import upsample_by_copying

BETWEEN_LAYERS = ("Add", "Resize", "Transpose", "Reshape", "DepthToSpace")


class Photos(CalibrationDataReader):
    def __init__(self, photos: Sequence[Rgb]) -> None:
        self.feeds = ({"photo": photo[None]} for photo in photos)

    def get_next(self) -> dict[str, Rgb] | None:
        return next(self.feeds, None)


def weight_share(model: onnx.ModelProto, operator: str) -> float:
    """Return the share of a model's weights that this kind of node reads."""
    sizes = {tensor.name: int(np.prod(tensor.dims)) for tensor in model.graph.initializer}
    used = {name for node in model.graph.node if node.op_type == operator for name in node.input}
    return sum(size for name, size in sizes.items() if name in used) / sum(sizes.values())


def quantised(data: bytes, net: str, photos: Sequence[Rgb]) -> onnx.ModelProto:
    """Quantise whichever of the convolutions and the matrix products hold a real part of the weights.

    Weights get seven bits: with eight, the sums saturate on processors without VNNI and the answers change.
    """
    model = onnx.load_from_string(data)
    settings = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
    convolutions, products = (weight_share(model, operator) > 0.1 for operator in ("Conv", "MatMul"))
    # All of `compact` stays in bytes: its layers are so light that converting between them would eat the gain.
    wholly = net == "compact" and read_bytes_directly(model)
    if wholly:
        balance(model, photos)
        round_weights(model, photos)
    logging.disable(logging.WARNING)  # The quantiser warns through the root logger, about every tensor it skips.
    try:
        with TemporaryDirectory() as folder:
            onnx.save(model, path := Path(folder) / "model.onnx")
            if products:
                # A transformer's activations swing too widely for fixed ranges, so theirs are found on each run.
                quantize_dynamic(path, path, ["MatMul"], **settings)
            if convolutions:
                *_, classifier = (node.name for node in model.graph.node if node.op_type == "Conv")
                quantize_static(
                    path,
                    path,
                    Photos(photos),
                    op_types_to_quantize=["Conv", "Relu", *(BETWEEN_LAYERS if wholly else ())],
                    nodes_to_exclude=[] if wholly else [classifier],
                    activation_type=QuantType.QUInt8,
                    **settings,
                )
            model = onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
    if wholly:
        upsample_by_copying(model)
        skip_requantising(model)
    return model


def iou_on(data: bytes, tiles: Sequence[tuple[Rgb, Targets]]) -> dict[str, float]:
    """Return a model file's pooled IoU for each class that the tiles show."""
    model = model_of(open_session(data, "The export"), "The export")
    thresholds = np.array([model.card.rules[label].threshold for label in model.card.channels])[:, None, None]
    counts = np.zeros((3, len(thresholds)))
    for photo, targets in tiles:
        judged = targets != IGNORE
        found, true = (model.network(photo) > thresholds) & judged, (targets > 0) & judged
        counts += np.sum([found & true, found | true, true], axis=(2, 3))
    return {
        label: both / either for label, both, either, true in zip(model.card.channels, *counts, strict=True) if true
    }
