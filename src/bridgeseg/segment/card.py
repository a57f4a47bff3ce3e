"""The card inside every model file: what the network gives, at which scale, and where it came from."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from bridgeseg.classes import DefectClass, class_of
from bridgeseg.errors import InputError

FORMAT_VERSION = 2  # Version 1 has no class table, and rules without doubt, second look or refinement.
METADATA_KEY = "bridgeseg"


@dataclass(frozen=True)
class DetectionRule:
    """When one class's probabilities make a defect."""

    threshold: float = 0.5  # Pixels above it form patches; the rest of the rule judges each patch whole.
    min_confidence: float = 0.0  # From which it is listed: its mean probability, or what the second look gives.
    min_size_px: float = 0.0  # The diagonal of its box.
    min_sure_px: float = 0.0  # The length of it that the network is sure of. Unlike a mean, a faint tail cannot hurt.
    link_px: float = 0.0  # Patches this close are one defect.
    reference_px: float | None = None  # The sizes above grow with photos larger than a square of this side.
    needs: str | None = None  # A context channel that the patch must lie on, if a loaded model gives it.
    min_context: float = 0.5  # With less it is doubtful.
    doubtful_from: float | None = None  # From this confidence up to `min_confidence` it is kept as doubtful.
    second_look: bool = False  # Whether the shipped second look, which knows cracks, gives its confidence.
    refine: bool = False  # Whether its outline is moved onto the edges of the full-size photo.

    @property
    def least_confidence(self) -> float:
        """Below this a candidate is dropped."""
        return self.min_confidence if self.doubtful_from is None else min(self.doubtful_from, self.min_confidence)


@dataclass(frozen=True)
class WorkingScale:
    """How a photo is resized and cut before the network sees it."""

    zoom: float = 1.0
    view_px: int | None = None  # Instead of `zoom`: reduce the photo to the area of a square with this side.
    enlarge: bool = False  # Whether a smaller photo is enlarged to `view_px` too.
    tile_px: int = 1280
    overlap_px: int = 64
    wide_zoom: float | None = None  # Two more passes, each reduced by this, for lines too wide to recognise before.
    mirror_px: int = 0  # A view of up to this side squared is also seen mirrored, and the two are averaged.
    scout_px: int = 0  # A view of more than this side squared is seen at half size, and in full only along its lines.

    def size_of(self, width: int, height: int) -> tuple[int, int]:
        """Return the (width, height) at which the network sees a photo of this size."""
        zoom = self.zoom
        if self.view_px is not None:
            zoom = min(self.view_px / math.sqrt(width * height), math.inf if self.enlarge else 1.0)
        return max(1, round(width * zoom)), max(1, round(height * zoom))


@dataclass(frozen=True)
class ModelCard:
    """The network takes uint8 (N, H, W, 3) and gives float32 probabilities (N, len(channels), H, W)."""

    net: str
    channels: tuple[str, ...]
    rules: dict[str, DetectionRule]  # One for each defect class. A channel without one is context, such as "concrete".
    working: WorkingScale = WorkingScale()
    exclusive: bool = False  # The classes came from one softmax, so a pixel has one of them at most.
    options: dict[str, Any] = field(default_factory=dict)
    training_data: tuple[str, ...] = ()
    terms: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    precision: str = "float32"
    # Models that load with this one, for the classes and context that it lacks: shipped names, or paths from its file.
    companions: tuple[str, ...] = ()
    table: dict[str, DefectClass] = field(default_factory=dict)  # What each class is; filled when the card is written.
    format_version: int = FORMAT_VERSION

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(name for name in self.channels if name in self.rules)

    def row(self, label: str) -> DefectClass:
        """Return what a class is, by this card or else by the built-in table."""
        return self.table.get(label) or class_of(label)


def encode_card(card: ModelCard) -> str:
    table = {label: card.row(label) for label in card.classes}
    return msgspec.json.encode(replace(card, table=table, format_version=FORMAT_VERSION)).decode()


def decode_card(metadata: dict[str, str] | None, where: object) -> ModelCard:
    """Read the card from a model file's metadata; `where` names the file in errors."""
    if not metadata or METADATA_KEY not in metadata:
        raise InputError(f"{where}: not a bridgeseg model (it has no card). Make one with `bridgeseg export`.")
    try:
        fields = msgspec.json.decode(metadata[METADATA_KEY], type=dict)
        if fields.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{where}: made by a newer bridgeseg. Upgrade to use it.")
        return msgspec.convert(fields, ModelCard)
    except msgspec.MsgspecError as error:
        raise InputError(f"{where}: its card is damaged ({error}).") from None
