"""Grading rules: their TOML file, and what makes one valid."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from bridgeseg.errors import InputError
from bridgeseg.files import read_toml

BUILT_IN = Path(__file__).with_name("rules.toml")
FORMAT = 1
WORST_STATE = 3  # CS4 means that a structural review is warranted, which only an engineer can say.

Size = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
Text = Annotated[str, msgspec.Meta(min_length=1)]


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The states of some classes on some materials. Each limit that is passed makes the state one worse."""

    clause: Text
    edition: Text
    classes: tuple[str, ...]
    state: int
    materials: tuple[str, ...] = ()  # Empty for all.
    width_mm: tuple[Size, ...] = ()
    spacing_mm: tuple[Size, ...] = ()
    diameter_mm: tuple[Size, ...] = ()
    length_mm: tuple[Size, ...] = ()
    area_mm2: tuple[Annotated[float, msgspec.Meta(gt=0, le=1e12)], ...] = ()
    unseen: str = ""

    def __post_init__(self) -> None:
        rising = (self.width_mm, self.spacing_mm[::-1], self.diameter_mm, self.length_mm, self.area_mm2)
        if not 1 <= self.state <= WORST_STATE - max(map(len, rising)):
            raise ValueError(f"{self.clause}: states run from 1 to {WORST_STATE}; CS4 is an engineer's call")
        if any(list(limits) != sorted(set(limits)) for limits in rising):
            raise ValueError(f"{self.clause}: limits must rise from state to state, and spacings must fall")


class Reference(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A code's crack widths, by the condition under which each applies."""

    clause: Text
    edition: Text
    width_mm: dict[str, Size]
    materials: tuple[str, ...] = ()


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rule: Annotated[tuple[Rule, ...], msgspec.Meta(min_length=1)]
    materials: Annotated[dict[str, tuple[str, ...]], msgspec.Meta(min_length=1)]
    reference: tuple[Reference, ...] = ()
    format: int = FORMAT

    def __post_init__(self) -> None:
        if self.format > FORMAT:
            raise ValueError(f"these rules are of format {self.format}; update bridgeseg to read them")
        for entry in self.rule + self.reference:
            if unknown := set(entry.materials) - set(self.materials):
                raise ValueError(f"{entry.clause}: {unknown.pop()!r} is not under [materials]")

    def material(self, written: str | None) -> str:
        """Return the material that a user means, or the default for None. Raises InputError for an unknown one."""
        for name, spellings in self.materials.items():
            if written in (None, name) or _plain(written or "") in map(_plain, (name, *spellings)):
                return name
        raise InputError(f"Unknown material {written!r}. Choose one of: {', '.join(self.materials)}.")


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def load_rules(path: str | Path | None = None) -> Rules:
    """Read a rules file, or the built-in rules. Raises InputError, naming the key, for a wrong one."""
    return _built_in() if path is None else read_toml(Path(path), Rules)


def stored_rules(settings: Mapping[str, Any]) -> Rules:
    """Return the rules that an inspection was graded by, from its settings."""
    try:
        return msgspec.convert(settings["rules"], Rules) if settings.get("rules") else _built_in()
    except msgspec.ValidationError as error:
        raise InputError(f"The inspection's grading rules cannot be read: {error}") from None


@cache
def _built_in() -> Rules:
    return read_toml(BUILT_IN, Rules)
