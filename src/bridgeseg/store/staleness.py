"""Telling whether something stored still holds.

There is one rule: whatever can be computed again is stored with a digest of what it was made from, and is stale
when that digest, worked out anew, differs. No file's age is ever compared with another's.
"""

import hashlib
from pathlib import Path
from typing import Any

from bridgeseg.store.versions import encode

_DIGEST_DIGITS = 16
_FILE_DIGEST_DIGITS = 32  # It is also a photo's identity.


def digest(*values: Any) -> str:
    """Return a short digest of JSON-able values."""
    return hashlib.sha256(encode(values, order="deterministic")).hexdigest()[:_DIGEST_DIGITS]


def digest_of(path: Path) -> str:
    """Return the digest of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_FILE_DIGEST_DIGITS]


def stamp_of(path: Path) -> str:
    """Return what changes whenever a file is written to. While it stays the same, its stored digest holds."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
