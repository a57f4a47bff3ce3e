"""Train, validation and test splits that keep a source's photos, and near duplicates, on one side."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bridgeseg.datasets.duplicates import DisjointSets, families, fingerprint
from bridgeseg.datasets.listing import some_of
from bridgeseg.datasets.samples import Dataset, Sample, load_labels
from bridgeseg.errors import UsageError
from bridgeseg.segment.cores import allowed_cores

VAL_SHARE = 0.15
MAX_SEED = 2**63 - 1  # The largest whole number that TOML, JSON readers and torch all hold.
SMALL_SET = 60  # Up to this many photos, chance alone could leave a class out of a split, so the labels are read.


def with_splits(dataset: Dataset, seed: int = 0, val_share: float = VAL_SHARE) -> Dataset:
    """Give every sample a split, and take a validation split from the training photos if there is none.

    Near duplicates never stay on both sides; `warnings` names those that were left out. The validation split
    stays empty only where the photos cannot be parted without taking a class away from training.
    """
    family = _families(dataset.samples)
    leaked, warnings = _leaked(dataset.samples, family)
    samples = [sample for index, sample in enumerate(dataset.samples) if index not in leaked]
    family = [kin for index, kin in enumerate(family) if index not in leaked]
    pool = [index for index, sample in enumerate(samples) if sample.split in (None, "train")]
    labelled, sound = list[list[int]](), list[list[int]]()
    for unit in _units(samples, family, pool, seed):
        (labelled if any(samples[index].layers or samples[index].split for index in unit) else sound).append(unit)
    # Added photos without defects belong on both sides in any case, or validation would miss false alarms.
    val = _choose(samples, sound, val_share)
    if not any(sample.split == "val" for sample in samples):
        val |= _choose(samples, labelled, val_share)
    for index in pool:
        samples[index] = replace(samples[index], split="val" if index in val else "train")
    return replace(dataset, samples=tuple(samples), warnings=(*dataset.warnings, *warnings))


def _leaked(samples: Sequence[Sample], family: list[int]) -> tuple[set[int], list[str]]:
    """Pick the copies to leave out: the training ones, unless that would take half of the training photos."""
    training = {index for index, sample in enumerate(samples) if sample.split in (None, "train")}
    held_out = set(range(len(samples))) - training
    shared = {family[index] for index in training} & {family[index] for index in held_out}
    copies = {index for index, kin in enumerate(family) if kin in shared}
    if 2 * len(copies & training) < len(training):
        leaked, message = copies & training, "Photos that repeat a validation or test photo are left out of training"
    else:
        leaked, message = copies & held_out, "These photos repeat training photos, so no score on them can be trusted"
    return leaked, [f"{message}: {some_of([samples[index].name for index in sorted(leaked)])}."] if leaked else []


def folds(dataset: Dataset, k: int, seed: int = 0) -> list[Dataset]:
    """Return `k` copies for cross-validation. Each photo is "test" in one of them and "train" in the others."""
    samples = dataset.samples
    units = _units(samples, _families(samples), range(len(samples)), seed)
    if not 2 <= k <= len(units):
        raise UsageError(f"{dataset.root} has {len(units)} separate groups of photos, so it cannot make {k} folds.")
    fold_of, sizes = dict[int, int](), [0] * k
    for unit in sorted(units, key=len, reverse=True):
        fold = sizes.index(min(sizes))
        fold_of |= dict.fromkeys(unit, fold)
        sizes[fold] += len(unit)
    return [
        replace(
            dataset,
            samples=tuple(replace(s, split="test" if fold_of[i] == fold else "train") for i, s in enumerate(samples)),
        )
        for fold in range(k)
    ]


def _families(samples: Sequence[Sample]) -> list[int]:
    with ThreadPoolExecutor(allowed_cores()) as pool:
        return families(list(pool.map(fingerprint, [sample.photo for sample in samples])))


def _units(samples: Sequence[Sample], family: list[int], pool: Sequence[int], seed: int) -> list[list[int]]:
    """Join the photos that share a group or a family, and shuffle the resulting sets."""
    links, first = DisjointSets(len(samples)), dict[str | int, int]()
    for index in pool:
        for tie in samples[index].group or samples[index].name, family[index]:
            links.join(index, first.setdefault(tie, index))
    units = defaultdict(list)
    for index in pool:
        units[links.first(index)].append(index)
    return random.Random(seed).sample(list(units.values()), len(units))


def _choose(samples: Sequence[Sample], units: list[list[int]], share: float) -> set[int]:
    """Pick whole units that make up about `share` of the photos, and that leave every class in training."""
    total = sum(map(len, units))
    shown = [_classes_in([samples[index] for index in unit]) if total <= SMALL_SET else set() for unit in units]
    in_train = Counter(name for names in shown for name in names)
    wanted, chosen, in_val = max(round(share * total), 1), set[int](), set[str]()
    candidates = list(zip(units, shown, strict=True))
    # First what brings a new class, then whatever fits, and if nothing did, the smallest.
    for turn in "new class", "fits", "smallest":
        for unit, names in sorted(candidates, key=lambda item: len(item[0])) if turn == "smallest" else candidates:
            size = len(chosen) + len(unit)
            fits = len(chosen) < wanted and size <= 1.3 * wanted
            welcome = {"new class": fits and names - in_val, "fits": fits, "smallest": not chosen}[turn]
            if welcome and size < total and unit[0] not in chosen and all(in_train[name] > 1 for name in names):
                chosen.update(unit)
                in_train.subtract(names)
                in_val |= names
    return chosen


def _classes_in(samples: list[Sample]) -> set[str]:
    return {name for sample in samples for name, plane in load_labels(sample).items() if (plane == 1).any()}
