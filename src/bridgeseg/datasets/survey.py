"""Reading a whole dataset once, to count its labels and to find what would spoil training."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import msgspec
import numpy as np

from bridgeseg.datasets.duplicates import Fingerprint, families, fingerprint
from bridgeseg.datasets.listing import some_of
from bridgeseg.datasets.samples import Dataset, Sample, load_sample
from bridgeseg.errors import InputError
from bridgeseg.records import IGNORE
from bridgeseg.segment.cores import allowed_cores

FORMAT = 1
EXAMPLES = 24
BATCH = 256  # Photos that wait for a thread at any one time.


class Survey(msgspec.Struct, frozen=True):
    """What `check` reports. Photos at fault are not counted."""

    photos: int
    pixels: dict[str, int]
    judged_pixels: dict[str, int]  # Those where the class is known to be present or absent.
    photos_with: dict[str, int]
    photos_without_defects: int
    splits: dict[str, int]
    groups: int
    layout: str
    duplicates_across_splits: list[list[str]]
    repeats: int  # Photos that are near duplicates of an earlier one.
    examples: list[str]  # The photos on the contact sheet.
    warnings: list[str]
    faults: list[str]
    format: int = FORMAT


@dataclass(frozen=True)
class _Look:
    sample: Sample
    pixels: dict[str, int]
    judged: dict[str, int]
    print: Fingerprint


def survey(dataset: Dataset, progress: Callable[[float, float], None] | None = None, *, weak: bool = False) -> Survey:
    """Decode every photo and every label, as training would. A dataset with `faults` cannot be trained on.

    One without any defect is at fault too, unless its labels are meant to be `weak`.
    """
    looks, faults = list[_Look](), list(dataset.faults)
    for done, look in enumerate(_look_at_all(dataset.samples), 1):
        if isinstance(look, InputError):
            faults.append(str(look))
        else:
            looks.append(look)
        if progress:
            progress(done, len(dataset.samples))
    pixels = {name: sum(look.pixels.get(name, 0) for look in looks) for name in dataset.classes}
    judged = {name: sum(look.judged.get(name, 0) for look in looks) for name in dataset.classes}
    kin = defaultdict(list)
    for look, family in zip(looks, families([look.print for look in looks]), strict=True):
        kin[family].append(look.sample)
    leaks = [family for family in kin.values() if len({sample.split or "train" for sample in family}) > 1]
    if not (faults or any(pixels.values()) or weak or dataset.layout in ("sound", "reviewed")):
        faults.append(f"{dataset.root}: no pixel is labelled as a defect, so there is nothing to learn.")
    return Survey(
        photos=len(looks),
        pixels=pixels,
        judged_pixels=judged,
        photos_with={name: sum(look.pixels.get(name, 0) > 0 for look in looks) for name in dataset.classes},
        photos_without_defects=sum(not any(look.pixels.values()) for look in looks),
        splits=dict(Counter(look.sample.split or "none" for look in looks)),
        groups=len({look.sample.group for look in looks}),
        layout=dataset.layout,
        duplicates_across_splits=[[sample.name for sample in family] for family in leaks],
        repeats=len(looks) - len(kin),
        examples=_examples(looks, dataset.classes, EXAMPLES),
        warnings=[*dataset.warnings, *_of_leaks(leaks), *([] if faults else _of_classes(looks, pixels, judged))],
        faults=faults,
    )


def _look_at_all(samples: Sequence[Sample]) -> Iterator[_Look | InputError]:
    with ThreadPoolExecutor(min(allowed_cores(), 8)) as pool:
        for start in range(0, len(samples), BATCH):
            yield from pool.map(_look_at, samples[start : start + BATCH])


def _look_at(sample: Sample) -> _Look | InputError:
    try:
        _, planes = load_sample(sample)
        pixels = {name: int(np.count_nonzero(plane == 1)) for name, plane in planes.items()}
        judged = {name: plane.size - int(np.count_nonzero(plane == IGNORE)) for name, plane in planes.items()}
        return _Look(sample, pixels, judged, fingerprint(sample.photo))
    except InputError as error:
        return error


def _of_leaks(leaks: list[list[Sample]]) -> Iterator[str]:
    if leaks:
        one_a_split = ({sample.split or "train": sample.name for sample in family} for family in leaks)
        pairs = [" = ".join(f"{name} ({split})" for split, name in names.items()) for names in one_a_split]
        yield f"Near duplicates lie in different splits, so training will use one side only: {some_of(pairs)}."


def _of_classes(looks: list[_Look], pixels: dict[str, int], judged: dict[str, int]) -> Iterator[str]:
    if not any(pixels.values()):
        yield "No pixel is labelled as a defect, so train this set together with one that has outlines."
        return
    training = [look for look in looks if look.sample.split in (None, "train")]
    if unseen := [name for name in pixels if not any(look.pixels.get(name) for look in training)]:
        yield f"No training photo shows: {some_of(unseen, 20)}."
    if only_shown := [name for name, count in pixels.items() if count and count == judged[name]]:
        yield f"Nothing shows where these are absent, so draw some background too: {some_of(only_shown, 20)}."
    elif len(pixels) == 1 and sum(pixels.values()) > 0.8 * sum(judged.values()):
        yield "The class covers over 80% of the labelled pixels. Masks must be bright where the defect is."


def _examples(looks: list[_Look], classes: Sequence[str], count: int) -> list[str]:
    """Take photos of each class in turn, and of none, from all over the set."""
    spread = [looks[index] for index in np.random.default_rng(0).permutation(len(looks))]
    queues = [[look for look in spread if look.pixels.get(name)][:count] for name in classes]
    queues += [[look for look in spread if not any(look.pixels.values())][: max(count // 8, 1)]]
    turns = [queue[turn] for turn in range(count) for queue in queues if turn < len(queue)]
    return list(dict.fromkeys(look.sample.name for look in [*turns, *spread[:count]]))[:count]
