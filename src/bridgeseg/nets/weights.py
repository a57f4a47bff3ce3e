"""Pretrained weights: reading them from the hub or a folder, and what to say when that fails."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import load_file

from bridgeseg.errors import InputError

SAFETENSORS, PYTORCH = "model.safetensors", "pytorch_model.bin"


@contextmanager
def downloading(source: str, other_ways: str = "", *, needed: bool = True) -> Iterator[None]:
    """Turn a failure to fetch or load the weights `source` into one line that names the ways on.

    `other_ways` adds the network's own remedies, as a clause that ends in a comma. Where the same call builds a
    network with or without weights, `needed=False` lets its errors pass unchanged.
    """
    # timm and transformers warn about each classifier weight that an encoder has no use for.
    logging.disable(logging.WARNING)
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:  # The hub, timm, torchvision and transformers share no narrower base class.
        if not needed:
            raise
        cause = re.split(r"\.\s|\n", str(error).strip())[0][:200].rstrip(".") or type(error).__name__
        ways = " ".join(filter(None, ["Check the name and your connection,", other_ways]))
        raise InputError(
            f"Could not load the pretrained weights {source} ({cause}). "
            f"{ways} or start from random weights with --no-pretrained."
        ) from error
    finally:
        logging.disable(logging.NOTSET)


def read_weights(source: str) -> dict[str, torch.Tensor]:
    """Return the tensors of a Hugging Face model, given its name on the hub or a folder that holds it."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        path = folder / (
            PYTORCH if (folder / PYTORCH).exists() and not (folder / SAFETENSORS).exists() else SAFETENSORS
        )
    else:
        try:
            path = Path(hf_hub_download(source, SAFETENSORS))
        except EntryNotFoundError:
            path = Path(hf_hub_download(source, PYTORCH))
    return load_file(path) if path.name == SAFETENSORS else torch.load(path, map_location="cpu", weights_only=True)
