"""The comparison file: what the arms share, and how each differs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from bridgeseg import nets
from bridgeseg.errors import InputError, UsageError
from bridgeseg.files import read_toml
from bridgeseg.training.config import BUDGETS, NETWORK_ALONE, Config, Seed, make_config, merged

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}")  # It becomes part of file names.
SET_AT_THE_TOP = ("data", "seed")
SAME_FOR_ALL = (*BUDGETS, "read", "classes")
# Arms that train together share their crops, their device and their clock.
SAME_WHEN_TOGETHER = ("batch", "crop_px", "zoom", "view_px", "enlarge", "augment", "validations", "device")
MOST_TOGETHER = 32  # PyTorch has this many CUDA streams, and each arm needs its own.


class _File(Struct, forbid_unknown_fields=True):
    arm: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=100)]
    train: dict[str, Any] = {}
    title: str = ""
    data: str | None = None
    together: bool = False
    seeds: Annotated[list[Seed], Meta(min_length=1, max_length=100)] = []


@dataclass(frozen=True)
class Arm:
    name: str
    against: str  # The arm that its score is set against.
    settings: dict[str, Any]  # Its training settings, as the file and the options give them.


@dataclass(frozen=True)
class Trial:
    """One arm with one seed."""

    arm: str
    seed: int
    settings: dict[str, Any]

    @property
    def config(self) -> Config:
        """Networks are compared by their pixels, so none is helped or held back by a rule."""
        training = {key: value for key, value in self.settings.items() if key != "pace"}
        return make_config(training, NETWORK_ALONE, {"seed": self.seed})

    @property
    def pace(self) -> float:
        """The share of the steps that it takes part in, when arms train together."""
        return self.settings.get("pace", 1.0)

    @property
    def name(self) -> str:
        return f"{self.arm}.seed{self.seed}"


@dataclass(frozen=True)
class Comparison:
    title: str
    data: Path | None
    seeds: tuple[int, ...]
    arms: tuple[Arm, ...]
    together: bool = False

    def trials(self, arms: Sequence[str] = (), seeds: Sequence[int] = ()) -> list[Trial]:
        """Return the chosen trials, or all: every arm with the first seed before any with the second."""
        for kind, chosen, known in ("arm", arms, [arm.name for arm in self.arms]), ("seed", seeds, self.seeds):
            if unknown := [each for each in chosen if each not in known]:
                raise UsageError(
                    f"The comparison has no {kind} {unknown[0]}. Choose from: {', '.join(map(str, known))}."
                )
        return [
            Trial(arm.name, seed, arm.settings)
            for seed in self.seeds
            for arm in self.arms
            if (not arms or arm.name in arms) and (not seeds or seed in seeds)
        ]


def read_comparison(path: Path, data: Path | None = None, overrides: dict[str, Any] | None = None) -> Comparison:
    """Read and check a whole comparison, so that a slip in its last arm shows before the first one trains.

    `data` replaces the file's own; `overrides` are training settings laid over every arm's.
    """
    if not path.is_file():
        raise UsageError(f"{path}: no such file.")
    file, overrides = read_toml(path, _File), overrides or {}
    if not any(key in file.train | overrides for key in BUDGETS):
        raise InputError(f"{path}: give the budget of each arm as steps, minutes or epochs in [train].")
    names = [str(table.get("name", table.get("net", table.get("preset", "")))) for table in file.arm]
    arms = []
    for number, (name, table) in enumerate(zip(names, file.arm, strict=True), 1):
        try:
            arms.append(_arm(name, names, table, file.train, overrides))
        except InputError as error:
            raise InputError(f"{path}, arm {number}: {error}") from None
    data = data or (None if file.data is None else path.parent / Path(file.data).expanduser())
    seeds = tuple(dict.fromkeys(file.seeds or [0]))
    comparison = Comparison(file.title or path.stem, data, seeds, tuple(arms), file.together)
    _check_together(comparison, path)
    return comparison


def _check_together(comparison: Comparison, path: Path) -> None:
    trials = comparison.trials(seeds=comparison.seeds[:1])
    if not comparison.together:
        if any("pace" in trial.settings for trial in trials):
            raise InputError(f"{path}: `pace` needs `together = true` at the top of the file.")
        return
    if len(trials) > MOST_TOGETHER:
        raise InputError(f"{path}: at most {MOST_TOGETHER} arms can train together.")
    configs = [trial.config for trial in trials]
    if any(config.teacher for config in configs):
        raise InputError(f"{path}: arms that train together cannot have a teacher.")
    for key in SAME_WHEN_TOGETHER:
        if len({getattr(config, key) for config in configs}) > 1:
            raise InputError(f"{path}: arms that train together need the same `{key}`. Set it in [train] alone.")


def _arm(name: str, names: list[str], table: dict[str, Any], shared: dict[str, Any], overrides: dict[str, Any]) -> Arm:
    if not NAME.fullmatch(name):
        raise InputError(f"give it a name of letters, digits and any of _ . + - (got {name!r}).")
    if [other.lower() for other in names].count(name.lower()) > 1:
        raise InputError(f"two arms are called {name}. Give each its own name.")
    if (against := table.get("against", names[0])) not in names:
        raise InputError(f"it is set against {against!r}, which is no arm.")
    if any(key in table or key in shared for key in SET_AT_THE_TOP):
        raise InputError("`data` and `seeds` belong at the top of the file, above [train].")
    if own := [key for key in SAME_FOR_ALL if key in table]:
        raise InputError(f"`{own[0]}` must be the same for every arm, so it belongs in [train].")
    settings = merged(shared, {key: value for key, value in table.items() if key not in ("name", "against")}, overrides)
    if type(pace := settings.get("pace", 1.0)) not in (int, float) or not 0 < pace <= 1:
        raise InputError(f"`pace` is a share of the steps, above 0 and at most 1 (got {pace!r}).")
    config = Trial(name, 0, settings).config
    nets.read_options(config.net, config.options)
    return Arm(name, against, settings)
