"""What a run will learn from what: the photos and their weights, the classes, the working scale, the start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from torch import nn

from bridgeseg import nets
from bridgeseg.classes import top_first
from bridgeseg.datasets import Dataset, Sample, load_labels, read_dataset, with_splits
from bridgeseg.errors import InputError, UsageError
from bridgeseg.geometry import regions_of
from bridgeseg.segment.card import DetectionRule, ModelCard, WorkingScale
from bridgeseg.training.config import Config, Source, own_settings
from bridgeseg.training.parents import Parent, parents_of
from bridgeseg.training.photos import thickness_px
from bridgeseg.training.weights import build_net, continue_from, read_weights

MAX_CLASSES = 64
MAX_VALIDATION_PHOTOS = 200  # From each dataset.
SURVEYED_PHOTOS = 40
BROAD_PX = 48  # Photos are reduced until the thinnest class is at most this wide, so that a crop shows its edges.
SPECK_PX = 8
NO_DEFECT = "No training photo shows a defect. `bridgeseg check` prints the pixels of each class."


@dataclass(frozen=True)
class Weighted:
    """A dataset whose samples all have a split, and its share of the crops against the other datasets'."""

    dataset: Dataset
    weight: float | None = None


@dataclass(frozen=True)
class Family:
    """The other networks of the model that a run's network is part of."""

    kept: tuple[Parent, ...] = ()  # Those that are not trained. They give context when rules are chosen.
    companions: tuple[str, ...] = ()  # For the card.


@dataclass(frozen=True)
class Plan:
    card: ModelCard
    train: list[Sample]
    weights: list[float]  # One for each of `train`.
    val: list[Sample]
    start: str | None  # Trained weights to go on from.
    notes: list[str]  # What the user should know.
    inherited: tuple[str, ...] = ()  # The classes whose rules are the parent's.
    held_out: bool = True  # Whether `val` is apart from `train`.
    family: Family = Family()


def read_sources(data: Sequence[str | Path], config: Config) -> list[Weighted]:
    sources = [*(Source(str(path)) for path in data), *config.data]
    if not sources:
        raise UsageError("Name at least one dataset, on the command line or as [[data]] in the config file.")
    return [
        Weighted(with_splits(read_dataset(Path(source.path), source.read or config.read), config.seed), source.weight)
        for source in sources
    ]


def spread(samples: Sequence[Sample], most: int) -> list[Sample]:
    return list(samples[:: max(1, math.ceil(len(samples) / most))])


def typical_widths_px(samples: Sequence[Sample], classes: Sequence[str]) -> list[float]:
    """Return the median width of each class that a survey of the photos finds; refuse if no photo shows any."""
    widths = dict[str, list[float]]()
    for count, index in enumerate(np.random.default_rng(0).permutation(len(samples))):
        if widths and count >= SURVEYED_PHOTOS:
            break
        for label, plane in load_labels(samples[index]).items():
            if label in classes and (regions := regions_of(label, plane == 1)):
                largest = max(regions, key=lambda region: np.count_nonzero(region.mask))
                widths.setdefault(label, []).append(thickness_px(largest.mask))
    if not widths:
        raise InputError(NO_DEFECT)
    return [float(np.median(values)) for values in widths.values()]


def start_of(config: Config) -> str | None:
    """`compact` starts from the shipped crack model unless told otherwise: it is better than ImageNet, and offline."""
    if config.start is None and config.pretrained and config.net == "compact" and not config.options:
        return "crack"
    return None if config.start == "encoder" else config.start


def classes_of(sources: Sequence[Weighted], config: Config) -> tuple[str, ...]:
    named = top_first([name for source in sources for name in source.dataset.classes])
    if unknown := set(config.classes) - set(named):
        raise UsageError(f"No dataset labels {', '.join(sorted(unknown))}. They label: {', '.join(named)}.")
    classes = tuple(top_first(config.classes) or named)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The data names {len(classes)} classes; the limit is {MAX_CLASSES}. Merge or keep fewer.")
    return classes


def make_plan(sources: Sequence[Weighted], config: Config, family: Family | None = None) -> Plan:
    train, weights, val = list[Sample](), list[float](), list[Sample]()
    notes = [warning for source in sources for warning in source.dataset.warnings]
    for source in sources:
        train += (samples := source.dataset.split("train"))
        weights += [(source.weight or math.sqrt(len(samples))) / len(samples) for _ in samples]
        val += spread(source.dataset.split("val"), MAX_VALIDATION_PHOTOS)
    if not (held_out := bool(val)):
        val = spread(train, MAX_VALIDATION_PHOTOS)
        notes.append("Too few distinct photos to keep any back: the scores and thresholds come from training photos.")
    family, start, inherited = family or Family(), start_of(config), tuple[str, ...]()
    card = replace(_fresh_card(sources, train, config), companions=family.companions)
    if start is not None:
        old = parents_of(start)[0].card
        if old.net != config.net:
            raise UsageError(f"{start} is a {old.net} network. Add --net {old.net} to go on from it.")
        inherited = tuple(label for label in card.classes if label in old.rules and config.keep_parent)
        card = _child_card(card, old, inherited, config)
        if config.start is None and config.keep_parent:
            notes.append("This model will find only these labels' classes. --start default keeps the default ones too.")
    return Plan(card, train, weights, val, start, notes, inherited, held_out, family)


def _fresh_card(sources: Sequence[Weighted], train: Sequence[Sample], config: Config) -> ModelCard:
    classes = classes_of(sources, config)
    broad_zoom = min(1.0, BROAD_PX / min(typical_widths_px(train, classes)))
    zoom = config.zoom or (1.0 if config.view_px else round(broad_zoom, 2) or 0.01)
    view_px = None if config.zoom else config.view_px
    return ModelCard(
        net=config.net,
        channels=classes,
        rules=dict.fromkeys(classes, DetectionRule(min_size_px=SPECK_PX)),
        working=WorkingScale(zoom, view_px, config.enlarge, config.tile_px, max(64, config.tile_px // 12)),
        exclusive=config.head == "softmax",
        options=msgspec.to_builtins(nets.read_options(config.net, config.options)),
        training_data=tuple(dict.fromkeys(source.dataset.root.resolve().name for source in sources)),
        terms=config.terms,
    )


def _child_card(card: ModelCard, old: ModelCard, inherited: Sequence[str], config: Config) -> ModelCard:
    """Take over the parent's options, data and terms and, where classes are shared, its rules and scales."""
    # The user's own choice of a scale or a tile replaces only that part of the parent's.
    parts = {"zoom": ("zoom", "view_px"), "view_px": ("zoom", "view_px"), "enlarge": ("enlarge",)}
    parts |= {"tile_px": ("tile_px", "overlap_px")}
    chosen = {name: getattr(card.working, name) for key in own_settings(config) for name in parts.get(key, ())}
    return replace(
        card,
        rules=card.rules | {label: old.rules[label] for label in inherited},
        working=replace(old.working, **chosen) if inherited else card.working,
        options=msgspec.to_builtins(nets.read_options(config.net, old.options | config.options)),
        training_data=tuple(dict.fromkeys(card.training_data + old.training_data)),
        terms=f"{config.terms} {old.terms}".strip(),
    )


def starting_net(plan: Plan, config: Config) -> nn.Module:
    if plan.start is None:
        return build_net(plan.card, config.pretrained)
    return continue_from(*read_weights(plan.start), plan.card)
