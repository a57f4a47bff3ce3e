"""Find model files by name and load them."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bridgeseg.errors import InputError, UsageError
from bridgeseg.records import Rgb
from bridgeseg.segment.card import decode_card
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.passes import Model
from bridgeseg.segment.runtime import SHIPPED_FOLDER, open_session
from bridgeseg.segment.second_look import LOOK_FILE
from bridgeseg.segment.segmenter import Segmenter

SHIPPED = {"default": ("crack", "area"), "crack": ("crack",), "area": ("area",), "sheath": ("sheath",)}


def model_files(model: str | Path) -> list[Path]:
    """Resolve a shipped model's name, a run folder or an ONNX file."""
    if isinstance(model, str) and model in SHIPPED:
        return [SHIPPED_FOLDER / f"{name}.onnx" for name in SHIPPED[model]]
    path = Path(model) / "model.onnx" if Path(model).is_dir() else Path(model)
    if not path.is_file():
        raise UsageError(f"{path}: no such model. Give an .onnx file, a run folder or one of: {', '.join(SHIPPED)}.")
    return [path]


def model_of(session: onnxruntime.InferenceSession, where: object) -> Model:
    """Pair a session with the card that it carries."""
    card, name = decode_card(session.get_modelmeta().custom_metadata_map, where), session.get_inputs()[0].name

    def network(rgb: Rgb) -> NDArray[np.float32]:
        return session.run(None, {name: rgb[None]})[0][0]

    return Model(card, network)


class ModelFile(NamedTuple):
    path: Path
    model: Model
    sha256: bytes
    provider: str


def opened(path: Path) -> ModelFile:
    session = open_session(data := path.read_bytes(), path)
    provider = session.get_providers()[0].removesuffix("ExecutionProvider")
    return ModelFile(path, model_of(session, path), hashlib.sha256(data).digest(), provider)


def companions_of(named: list[ModelFile]) -> list[ModelFile]:
    """Open the companions that add a channel to the named models. Their own companions are not followed."""
    paths = list[Path]()
    for file in named:
        for name in file.model.card.companions:
            if name not in SHIPPED and not (file.path.parent / name).is_file():
                raise InputError(f"{file.path}: its companion model {name} is missing. Put it back beside this file.")
            paths += model_files(name if name in SHIPPED else file.path.parent / name)
    taken = {file.path.resolve() for file in named}
    given = {channel for file in named for channel in file.model.card.channels}
    companions = (opened(path) for path in dict.fromkeys(path.resolve() for path in paths) if path not in taken)
    return [file for file in companions if not given.issuperset(file.model.card.channels)]


def load_model(*models: str | Path, threads: int | None = None) -> Segmenter:
    """Load the default models, or the given names, run folders and ONNX files, to be used together.

    `threads` bounds how many tiles run at once, over all callers; the default is every core allowed.
    """
    pool = ThreadPoolExecutor(threads or allowed_cores(), thread_name_prefix="tile")
    named = list(pool.map(opened, [path for model in models or ("default",) for path in model_files(model)]))
    files, digest = companions_of(named) + named, hashlib.sha256()
    for file in files:
        digest.update(file.sha256)
    loaded = [file.model for file in files]
    if any(rule.second_look for model in loaded for rule in model.card.rules.values()):
        digest.update((SHIPPED_FOLDER / LOOK_FILE).read_bytes())
    return Segmenter(loaded, pool.map, digest.hexdigest()[:16], files[-1].provider)
