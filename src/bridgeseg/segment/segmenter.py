"""One or more networks behind one interface: probabilities, then regions, then masks."""

import math
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from bridgeseg.classes import top_first
from bridgeseg.errors import UsageError
from bridgeseg.geometry import paint
from bridgeseg.media.pixels import Pyramid
from bridgeseg.records import Mapper, Mask, Region, Rgb
from bridgeseg.segment.card import DetectionRule
from bridgeseg.segment.close_ups import CloseUp, close_ups
from bridgeseg.segment.judging import decided, demoted, growth_of, proposed
from bridgeseg.segment.passes import Model, run_model
from bridgeseg.segment.scaling import ProbabilityMap, refined, resized
from bridgeseg.segment.second_look import PhotoEvidence, SecondLook, looked_again, opinions_on, shipped_look, wide_view

RIM_SHARE = 0.008  # Of the photo's side: this close to an area's outline, a dark line is its rim.
COVERED_FACTOR = 0.3  # On the confidence of a line that lies within a class which excludes it.


def pyramid_of(rgb: Rgb | Pyramid) -> Pyramid:
    if isinstance(rgb, Pyramid):
        return rgb
    if not (isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8 and rgb.shape[2:] == (3,) and rgb.size):
        raise UsageError("A photo must be an RGB uint8 array of shape (H, W, 3); `read_photo` gives one.")
    return Pyramid(rgb)


def with_rims(regions: Sequence[Region], shape: tuple[int, ...]) -> Mask:
    rim_px = round(RIM_SHARE * math.sqrt(shape[0] * shape[1]))
    return cv2.dilate(paint(regions, shape).view(np.uint8), np.ones((2 * rim_px + 1,) * 2, np.uint8)).view(bool)


def full_size(
    label: str, plane: ProbabilityMap, rule: DetectionRule, photo: Pyramid, closer: Sequence[CloseUp]
) -> ProbabilityMap | None:
    """Return a class's plane at the photo's size, or None where it is too faint to hold a candidate."""
    closer = closer if rule.refine else ()
    peak = max(int(each.max()) for each in (plane, *(close_up.planes[label] for close_up in closer)))
    if peak <= round(rule.threshold * 255) or (not rule.second_look and peak + 1 < rule.least_confidence * 255):
        return None
    if not rule.refine:
        return resized(plane, (photo.shape[1], photo.shape[0]))
    whole = refined(plane, photo, rule.threshold)
    for close_up in closer:
        close_up.blend_into(whole, label, photo.reduced(1), rule.threshold)
    return whole


class Segmenter:
    """Finds defects with the given models. Where two give the same class, the later one's counts. Thread-safe.

    `look` replaces the shipped second look, for the rules that ask for one.
    """

    def __init__(
        self,
        models: Sequence[Model],
        mapper: Mapper = map,
        fingerprint: str = "",
        provider: str = "",
        look: SecondLook | None = None,
    ) -> None:
        self.models, self.mapper, self.look = tuple(models), mapper, look
        self.fingerprint, self.provider = fingerprint, provider
        self.cards = tuple(model.card for model in models)
        self.rules = {label: rule for card in self.cards for label, rule in card.rules.items()}
        self.classes = tuple(top_first(list(self.rules)))
        self.excludes = {label: card.row(label).excludes for card in self.cards for label in card.rules}
        # For each class, the confidence from which a candidate is listed.
        self.listing_confidence = {label: rule.min_confidence for label, rule in self.rules.items()}

    def only(self, classes: Collection[str]) -> "Segmenter":
        """Return a quicker Segmenter that finds these classes as this one does, without the other models."""
        wanted = {label for label in self.classes if label in classes}
        wanted |= {label for label in self.classes if wanted.intersection(self.excludes[label])}
        channels = wanted | {self.rules[label].needs for label in wanted}
        models = [model for model in self.models if channels.intersection(self._given_by(model))]
        return Segmenter(models, self.mapper, self.fingerprint, self.provider, self.look)

    def _given_by(self, model: Model) -> list[str]:
        """Return the channels for which this model is the one that counts."""
        givers = {name: each for each in self.models for name in each.card.channels}
        return [name for name, giver in givers.items() if giver is model]

    def planes(self, rgb: Rgb | Pyramid) -> dict[str, ProbabilityMap]:
        """Return every channel's probabilities, each at its own model's working scale.

        The other methods take the result, for callers who want several of them from one pass of the networks.
        """
        photo = pyramid_of(rgb)
        return {name: plane for model in self.models for name, plane in run_model(model, photo, self.mapper).items()}

    def predict(self, rgb: Rgb | Pyramid, planes: dict[str, ProbabilityMap] | None = None) -> dict[str, ProbabilityMap]:
        """Return each class's probability times 255, (H, W), before any rule."""
        planes = planes or self.planes(rgb)
        return {label: resized(planes[label], (rgb.shape[1], rgb.shape[0])) for label in self.classes}

    def candidates(self, rgb: Rgb | Pyramid, planes: dict[str, ProbabilityMap] | None = None) -> list[Region]:
        """Return the listed defects and the doubtful ones, each with its confidence, the top class first."""
        photo = pyramid_of(rgb)
        planes, found = planes or self.planes(photo), dict[str, list[Region]]()
        closer = dict[str, list[CloseUp]]()
        for model in self.models:
            own = {name: planes[name] for name in self._given_by(model)}
            closer |= dict.fromkeys(own, close_ups(model, photo.reduced(1), own, self.mapper))
        excluded = {label for labels in self.excludes.values() for label in labels}
        for label in sorted(self.classes, key=excluded.__contains__):
            rule, found[label] = self.rules[label], []
            if (plane := full_size(label, planes[label], rule, photo, closer[label])) is not None:
                above = (region for other in found if label in self.excludes[other] for region in found[other])
                rated = self._rated(label, photo, plane, [region for region in above if not region.doubtful])
                found[label] = decided(rated, rule, plane.shape, planes.get(rule.needs or ""))
        return [region for label in self.classes for region in found[label]]

    def find(self, rgb: Rgb | Pyramid, planes: dict[str, ProbabilityMap] | None = None) -> list[Region]:
        """Return the listed defects in a photo as regions, the top class first."""
        return [region for region in self.candidates(rgb, planes) if not region.doubtful]

    def segment(self, rgb: Rgb | Pyramid, planes: dict[str, ProbabilityMap] | None = None) -> dict[str, Mask]:
        """Return one bool mask (H, W) for each class: exactly the regions of `find`. Classes may overlap."""
        regions, shape = self.find(rgb, planes), (rgb.shape[0], rgb.shape[1])
        return {label: paint([each for each in regions if each.label == label], shape) for label in self.classes}

    def _rated(self, label: str, photo: Pyramid, plane: ProbabilityMap, excluding: list[Region]) -> list[Region]:
        """Return one class's candidates with their confidences. What lies within `excluding` is doubtful at best."""
        rule = self.rules[label]
        found, within = plane > round(rule.threshold * 255), []
        if excluding:
            covered = with_rims(excluding, photo.shape)
            found, within = found & ~covered, list(proposed(label, found & covered, plane, rule))
        free = list(proposed(label, found, plane, rule))
        if rule.second_look and free + within:
            look, view = self.look or shipped_look(), wide_view(photo)
            opinions = opinions_on(view, photo.shape, free + within, look.looker, self.mapper)
            seen = PhotoEvidence(plane, opinions, cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), growth_of(rule, plane.shape))
            free, within = (looked_again(group, seen, look.card, rule) for group in (free, within))
        return free + [demoted(region, COVERED_FACTOR) for region in within]
