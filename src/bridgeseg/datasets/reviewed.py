"""A reviewed inspection folder as a dataset: only what the reviewer judged is labelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bridgeseg.datasets.listing import LabelEntry, Listing
from bridgeseg.datasets.samples import Dataset, Layer, Plane, Size
from bridgeseg.errors import InputError
from bridgeseg.geometry import fill, paint_onto
from bridgeseg.records import IGNORE, Region
from bridgeseg.store import open_inspection
from bridgeseg.store.carry_over import grown
from bridgeseg.store.edits import UNJUDGED, read_edits

# An outline says where a defect ends, too. Without this rim nothing would keep a model from drawing ever wider.
RIM_PX = 8


@dataclass(frozen=True)
class Reviewed:
    """One photo of an inspection folder."""

    folder: Path
    name: str
    anchored: tuple[str, ...] = ()  # Classes that are taken as absent where the model looked and found nothing.

    def planes(self, size: Size) -> dict[str, Plane]:
        """Accepted and drawn defects are 1; what was rejected, or taken from a class or an outline, is 0.

        What nobody judged, listed or doubtful, is IGNORE, even where the reviewer says that nothing is missing.
        """
        inspection = open_inspection(self.folder)
        photo = inspection.photo(self.name, rejected=True, doubtful=True)
        edits = read_edits(self.folder, self.name)
        if edits is None:
            return {}
        shape = size[::-1]
        anchored = [label for label in self.anchored if label in inspection.run_of(photo).classes]
        planes = {label: np.zeros(shape, np.uint8) for label in (*edits.complete, *anchored)}
        defects = [(fill(one.outline, shape, one.label), one.status) for one in photo.defects]
        originals = [one.original for one in edits.decisions if one.original and one.defect.status not in UNJUDGED]
        judged: list[Region] = [region for region, status in defects if status not in UNJUDGED]
        for region in judged + [fill(original.outline, shape, original.label) for original in originals]:
            if region.label not in planes:
                planes[region.label] = np.full(shape, IGNORE, np.uint8)
            paint_onto(planes[region.label], grown(region, RIM_PX), 0)
        for statuses, value in (UNJUDGED, IGNORE), (("accepted", "drawn"), 1):
            for region, status in defects:
                if status in statuses and region.label in planes:
                    paint_onto(planes[region.label], region, value)
        return planes


def with_anchors(dataset: Dataset, classes: Sequence[str]) -> Dataset:
    """Let the model's own silence count as background for some classes. Other layouts stay as they are."""

    def anchored(layer: Layer) -> Layer:
        if not isinstance(layer.source, Reviewed):
            return layer
        return replace(layer, source=replace(layer.source, anchored=tuple(classes)))

    samples = (replace(sample, layers=tuple(map(anchored, sample.layers))) for sample in dataset.samples)
    return replace(dataset, samples=tuple(samples))


def read_reviewed(listing: Listing) -> None:
    """List the photos of an inspection folder in which anything was judged."""
    inspection = open_inspection(listing.root)
    for name in inspection.names():
        with listing.noting_faults():
            edits = read_edits(inspection.folder, name)
            if edits is None or not edits.fits(photo := inspection.photo(name, shapes=False, edits=False)):
                continue
            judged = [one for one in edits.decisions if one.defect.status not in UNJUDGED]
            labels = [said.label for one in judged for said in (one.defect, one.original) if said]
            if labels or edits.complete:
                listing.classes += [label for label in dict.fromkeys(labels) if label not in listing.classes]
                source, size = Reviewed(inspection.folder, name), (photo.width, photo.height)
                listing.entries.append(
                    LabelEntry(inspection.source_path(photo), inspection.edits_path(name), source, size, name=name)
                )
    if not listing.entries and not listing.faults:
        raise InputError(f"Nothing in {listing.root} has been reviewed yet. Run bridgeseg review on it first.")
