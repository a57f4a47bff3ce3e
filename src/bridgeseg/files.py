"""Reading settings files and writing results, the same way everywhere."""

import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from bridgeseg.errors import InputError

T = TypeVar("T")


def read_text(path: Path) -> str:
    """Return a UTF-8 file's text, without its byte order mark and with plain newlines."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def read_toml(path: Path, kind: type[T]) -> T:
    """Parse a TOML file into `kind`; the error names the line or the key that is wrong."""
    try:
        return msgspec.convert(tomllib.loads(read_text(path)), kind, strict=False)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {str(error).replace('$.', '')}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` in one step, so no reader ever sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomic(path: Path, data: bytes | str, *, durable: bool = False) -> None:
    """Write a whole file or nothing. `durable` waits for the disk: for what cannot be computed again."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(data.encode() if isinstance(data, str) else data)
        if durable:
            file.flush()
            os.fsync(file.fileno())
