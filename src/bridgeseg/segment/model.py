"""Find model files by name and open them with ONNX Runtime."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bridgeseg.errors import InputError, UsageError
from bridgeseg.records import Rgb
from bridgeseg.segment.card import decode_card
from bridgeseg.segment.cores import allowed_cores
from bridgeseg.segment.segmenter import Model, Segmenter

SHIPPED_FOLDER = Path(__file__).parent.parent / "models"
SHIPPED = {"default": ("crack", "area"), "crack": ("crack",), "area": ("area",), "sheath": ("sheath",)}
ACCELERATORS = ("TensorrtExecutionProvider", "CUDAExecutionProvider")


def model_files(model: str | Path) -> list[Path]:
    """Resolve a shipped model's name, a run folder or an ONNX file."""
    if isinstance(model, str) and model in SHIPPED:
        return [SHIPPED_FOLDER / f"{name}.onnx" for name in SHIPPED[model]]
    path = Path(model) / "model.onnx" if Path(model).is_dir() else Path(model)
    if not path.is_file():
        raise UsageError(f"{path}: no such model. Give an .onnx file, a run folder or one of: {', '.join(SHIPPED)}.")
    return [path]


def open_session(data: bytes, where: object) -> onnxruntime.InferenceSession:
    """Open a model on one thread: tiles side by side use the cores a third better than threads within a tile."""
    onnxruntime.disable_telemetry_events()  # Windows ignores the environment variable.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It keeps a plan and a buffer for every input shape it has seen.
    options.log_severity_level = 4
    providers = [name for name in ACCELERATORS if name in onnxruntime.get_available_providers()]
    try:
        return onnxruntime.InferenceSession(data, options, providers=[*providers, "CPUExecutionProvider"])
    except Exception as error:  # The runtime's errors share no narrower base.
        raise InputError(f"{where}: not a readable ONNX model ({str(error).splitlines()[0][-120:]}).") from None


def model_of(session: onnxruntime.InferenceSession, where: object) -> Model:
    """Pair a session with the card that it carries."""
    card, name = decode_card(session.get_modelmeta().custom_metadata_map, where), session.get_inputs()[0].name

    def network(rgb: Rgb) -> NDArray[np.float32]:
        return session.run(None, {name: rgb[None]})[0][0]

    return Model(card, network)


def load_model(*models: str | Path, threads: int | None = None) -> Segmenter:
    """Load the default models, or the given names, run folders and ONNX files, to be used together.

    `threads` bounds how many tiles run at once, over all callers; the default is every core allowed.
    """
    digest, loaded = hashlib.sha256(), []
    for path in (path for model in models or ("default",) for path in model_files(model)):
        digest.update(data := path.read_bytes())
        session = open_session(data, path)
        loaded.append(model_of(session, path))
    pool = ThreadPoolExecutor(threads or allowed_cores(), thread_name_prefix="tile")
    provider = session.get_providers()[0].removesuffix("ExecutionProvider")
    return Segmenter(loaded, pool.map, digest.hexdigest()[:16], provider)
