"""Even out a network's channels before they share one eight-bit scale. In float32 nothing changes.

A quiet channel beside a loud one would be rounded away. A ReLU passes any positive factor through, so a channel can
be made louder where it is written and quieter where it is read.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import onnx
from onnx import NodeProto

from bridgeseg.records import Rgb
from bridgeseg.training.int8.probe import inner_maps, own_convolutions, set_weights, weights_of

QUIETEST = 0.02  # Of the loudest channel. One that the photos barely woke must not overflow on other photos.


def links(model: onnx.ModelProto) -> Iterator[tuple[NodeProto, str, list[NodeProto]]]:
    """Yield each convolution that only convolutions read, the map between them, and those readers."""

    def readers(name: str) -> list[NodeProto]:
        return [node for node in model.graph.node if name in node.input]

    convolutions = own_convolutions(model)
    for writer in convolutions:
        name = writer.output[0]
        if [node.op_type for node in readers(name)] == ["Relu"]:
            name = readers(name)[0].output[0]
        if all(node in convolutions for node in readers(name)):
            yield writer, name, readers(name)


def relative(sizes: np.ndarray) -> np.ndarray:
    """Return sizes as shares of the largest along the last axis."""
    return np.maximum(sizes / sizes.max(-1, keepdims=True).clip(1e-12), QUIETEST)


def balance(model: onnx.ModelProto, photos: Sequence[Rgb]) -> None:
    """Rescale the channels between convolutions, in place."""
    values, chains = weights_of(model), list(links(model))
    seen = inner_maps(model, [name for _, name, _ in chains], photos)
    peaks = zip(*([np.abs(each).max((1, 2)) for each in maps] for maps in seen), strict=True)
    for (writer, _, readers), peak in zip(chains, peaks, strict=True):
        loudness, names = relative(np.max(peak, 0)), [node.input[1] for node in readers]
        if dense := [np.abs(values[name]).max((2, 3)) for name in names if values[name].shape[1] > 1]:
            # These weights share a scale across the same channels, so maps and weights meet half way.
            loudness = np.sqrt(loudness / relative(np.vstack(dense)).max(0))
        for name in writer.input[1:]:
            values[name] = (values[name].T / loudness).T
        for name in names:
            values[name] = values[name] * loudness.reshape((-1, 1, 1) if values[name].shape[1] > 1 else (-1, 1, 1, 1))
    set_weights(model, values)
