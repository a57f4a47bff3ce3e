"""Versioned JSON files."""

import re
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

from bridgeseg.errors import InputError

FORMAT = 2  # Of the inspection folder: its header, records, edits, runs and surfaces.
T = TypeVar("T")
_FORMAT_FIRST = re.compile(rb'\{"format":(\d{1,9}),')  # As `encode` writes it, which saves a pass over the bytes.


class DamagedError(InputError):
    """A stored file does not parse."""


class Versioned(msgspec.Struct):
    format: int


def decode_versioned(path: Path, data: bytes, kind: type[T], newest: int = FORMAT) -> T:
    """Parse the bytes of a JSON file that has a `format` number; one from a later release is refused."""
    try:
        first = _FORMAT_FIRST.match(data)
        version = int(first[1]) if first else msgspec.json.decode(data, type=Versioned).format
        if version > newest:
            raise InputError(f"{path}: written by a newer bridgeseg (format {version}). Upgrade to open it.")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(f"{path}: damaged ({error}). Run inspect again to make it anew.") from None


def read_derived(path: Path, kind: type[T]) -> T | None:
    """Read a file that can be computed again: None if it is missing or damaged."""
    try:
        return decode_versioned(path, path.read_bytes(), kind)
    except (FileNotFoundError, DamagedError):
        return None


def read_precious(path: Path, kind: type[T], otherwise: str, newest: int = FORMAT) -> T | None:
    """Read a file that cannot be computed again: None if it is missing. `otherwise` says what deleting it does."""
    try:
        return decode_versioned(path, path.read_bytes(), kind, newest)
    except FileNotFoundError:
        return None
    except DamagedError:
        raise InputError(f"{path}: damaged. Restore it from a copy, or delete it {otherwise}.") from None


def encode(value: Any, order: Literal["deterministic"] | None = None) -> bytes:
    """Return JSON, also of NumPy's numbers."""
    return msgspec.json.encode(value, enc_hook=_plain_number, order=order)


def _plain_number(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))
