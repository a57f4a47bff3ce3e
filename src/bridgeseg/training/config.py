"""Every setting of a training run, and how defaults, a preset, a file and options combine into one."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from bridgeseg.datasets import ReadOptions
from bridgeseg.datasets.splits import MAX_SEED
from bridgeseg.errors import UsageError
from bridgeseg.files import read_toml
from bridgeseg.training.tensor_files import read_card

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1)]
Side = Annotated[int, Meta(ge=32, le=4096)]
Seed = Annotated[int, Meta(ge=0, le=MAX_SEED)]
Device = Annotated[str, Meta(pattern=r"^(auto|cpu|mps|(cuda|xpu)(:(0|[1-9][0-9]?))?)$")]

PRESETS = Path(__file__).with_name("presets")


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    """One dataset of a run."""

    path: str
    weight: Positive | None = None  # Its share of the crops, against the others'. Default: the root of its photo count.
    read: ReadOptions | None = None  # Default: the run's `read`.


class Optimiser(Struct, frozen=True, forbid_unknown_fields=True):
    kind: Literal["adamw", "sgd"] = "adamw"
    rate: Positive = 5e-4
    encoder_factor: Positive = 1.0  # The encoder's rate over the rest's.
    weight_decay: Amount = 0.02
    decay_norms: bool = False  # Whether biases and norms decay too.
    momentum: Share = 0.9
    nesterov: bool = False
    schedule: Literal["cosine", "poly"] = "cosine"
    warmup: Share = 0.03  # This and `hold` are shares of the run, spent rising from a tenth and resting at `floor`.
    hold: Share = 0.0
    floor: Share = 0.01
    clip: Amount = 5.0  # The gradient's largest norm; 0 for no limit.


class Loss(Struct, frozen=True, forbid_unknown_fields=True):
    cross_entropy: Amount = 1.0
    dice: Amount = 1.0
    centreline: Amount = 0.15
    auxiliary: Amount = 0.5
    teacher: Amount = 4.0


class Augment(Struct, frozen=True, forbid_unknown_fields=True):
    zoom: tuple[Positive, Positive] = (0.67, 1.5)
    aspect: Annotated[float, Meta(ge=0, lt=1)] = 0.15  # Each axis is stretched by up to this share.
    rotation_deg: Amount = 180.0  # The largest angle, used on half of the crops.
    turns: bool = True  # Quarter turns. Left and right are always mirrored at random.
    # Steps that each batch serves, each in another orientation: for a GPU that is faster than its loaders.
    repeats: Annotated[int, Meta(ge=1, le=8)] = 1
    on_defect: Share = 0.6  # The share of crops that are placed on a defect.
    fill: Annotated[int, Meta(ge=0, le=255)] | None = None  # The grey beyond the photo's edge; default: a mirror image.
    hsv: tuple[Share, Share, Share] = (0.02, 0.4, 0.0)  # The largest changes of hue, saturation and value.
    lighting: Amount = 1.0  # The strength of changes in exposure, contrast and white balance.
    shadow: Share = 0.25  # This and the rest are probabilities per crop.
    blur: Share = 0.25
    blur_px: Positive = 1.2
    noise: Share = 0.3
    jpeg: Share = 0.1


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    net: str = "compact"
    options: dict[str, Any] = {}  # The network's own.
    preset: str | None = None
    pretrained: bool = True
    start: str | None = None  # A run folder, a shipped model, or "encoder" for the pretrained encoder alone.
    keep_parent: bool = True  # Whether the start gives its rules, scales and other classes, or only its weights.
    teacher: str | None = None  # A run folder or a shipped network, whose probabilities are learnt beside the labels.
    head: Literal["sigmoid", "softmax"] = "sigmoid"
    data: tuple[Source, ...] = ()
    read: ReadOptions = msgspec.field(default_factory=ReadOptions)
    classes: tuple[str, ...] = ()  # Default: every class that the data names.
    minutes: Positive | None = None  # One budget of the three; with none, DEFAULT_MINUTES.
    epochs: Positive | None = None
    steps: Count | None = None
    seed: Seed = 0
    batch: Annotated[int, Meta(ge=2, le=4096)] = 4  # Per process. Batch norm after global pooling needs two.
    crop_px: Side = 256
    zoom: Positive | None = None  # The working scale. Default: native, or less if every class is broad.
    view_px: Side | None = None  # Instead of `zoom`: reduce each photo to the area of a square with this side.
    enlarge: bool = False  # Enlarge smaller photos to `view_px` too.
    tile_px: Annotated[int, Meta(ge=128, le=4096)] = 512  # When predicting.
    optimiser: Optimiser = Optimiser()
    loss: Loss = Loss()
    augment: Augment = Augment()
    average: Annotated[float, Meta(ge=0, lt=1)] = 0.998  # Decay of the weights' moving average; 0 for none.
    validations: Count = 5  # Evenly spread; the best one's weights are kept.
    choose_thresholds: bool = True
    choose_rules: bool = True  # The rest of each class's rule, by the defects that it lists.
    device: Device = "auto"  # "auto" is a GPU where PyTorch finds one.
    precision: Literal["auto", "float32"] = "auto"  # "auto" is mixed precision wherever the hardware has it.
    cuda_graph: bool = False  # Whether one GPU replays each step as a recorded graph, which small networks gain by.
    workers: Annotated[int, Meta(ge=0)] | None = None  # Loader processes. Default: none on a CPU.
    cache_mb: Count = 1500  # Decoded photos kept in memory.
    checkpoint_s: Amount = 60.0
    terms: str = ""  # For the model's card.


DEFAULT_MINUTES = 10.0
BUDGETS = ("minutes", "epochs", "steps")
NETWORK_ALONE = {"keep_parent": False, "choose_rules": False}

# Config's own defaults suit large networks; these are small or mostly frozen.
NET_DEFAULTS: dict[str, dict[str, Any]] = {
    "compact": {"batch": 12, "tile_px": 1536, "optimiser": {"rate": 2e-3, "encoder_factor": 0.5}},
    "few-shot": {
        "minutes": 2,
        "batch": 2,
        "crop_px": 336,
        "view_px": 448,
        "tile_px": 896,
        "average": 0.99,
        "validations": 1,
        "optimiser": {"rate": 2e-3, "encoder_factor": 0.02},
        "loss": {"centreline": 0.0},
        "augment": {"zoom": (0.6, 1.4), "rotation_deg": 20, "turns": False, "lighting": 0.6},
    },
}


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Lay tables over each other, the last on top. A layer that sets a budget replaces the earlier budget."""
    result: dict[str, Any] = {}
    for layer in layers:
        if any(key in layer for key in BUDGETS):
            result = {key: value for key, value in result.items() if key not in BUDGETS}
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if both_tables else value
    return result


def read_settings(path: Path) -> dict[str, Any]:
    """Read a config file as one layer of settings. The datasets that it names lie relative to it."""
    if not path.is_file():
        raise UsageError(f"{path}: no such config file.")
    sources = read_toml(path, Config).data
    settings = read_toml(path, dict[str, Any])
    for table, source in zip(settings.get("data", ()), sources, strict=True):
        table["path"] = str(path.parent / source.path)
    return settings


def read_preset(name: str) -> dict[str, Any]:
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    if name not in presets:
        raise UsageError(f"Unknown preset {name!r}. Choose one of: {', '.join(presets)}.")
    return read_toml(presets[name], dict[str, Any])


def make_config(*layers: dict[str, Any]) -> Config:
    """Build a Config from tables of settings, over the preset that they name and their network's defaults."""
    given = merged(*layers)
    if "preset" in given:
        given = merged(read_preset(str(given["preset"])), given)
    if given.get("start") not in (None, "encoder") and "net" not in given:
        given["net"] = read_card(str(given["start"])).net
    settings = merged({"minutes": DEFAULT_MINUTES}, NET_DEFAULTS.get(str(given.get("net", "compact")), {}), given)
    if sum(key in settings for key in BUDGETS) > 1:
        raise UsageError("Give only one of minutes, epochs and steps.")
    if settings.get("teacher") and settings.get("head") == "softmax":
        raise UsageError("A network learns from a teacher only with the sigmoid head.")
    try:
        return msgspec.convert(settings, Config, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"Training settings: {str(error).replace('$.', '')}") from None


def own_settings(config: Config) -> dict[str, Any]:
    """Return the settings in which a config differs from its network's defaults."""

    def differing(own: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
        unlike = {key: value for key, value in own.items() if value != usual.get(key)}
        return {
            key: differing(value, usual[key]) if isinstance(usual.get(key), dict) else value
            for key, value in unlike.items()
        }

    return differing(msgspec.to_builtins(config), msgspec.to_builtins(make_config({"net": config.net})))


def for_network(config: Config, net: str, start: str, classes: tuple[str, ...], share: float) -> Config:
    """Return the config of one of several networks: the user's settings over its defaults, in its share of the time."""
    minutes = config.minutes and config.minutes * share
    if net != config.net:
        given = {key: value for key, value in own_settings(config).items() if key not in (*BUDGETS, "options")}
        config = msgspec.structs.replace(make_config(given, {"net": net}), epochs=config.epochs, steps=config.steps)
    return msgspec.structs.replace(config, start=start, classes=classes, minutes=minutes)
