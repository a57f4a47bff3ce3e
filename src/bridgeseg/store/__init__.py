"""The inspection folder: one record per photo, with its mask and pictures. Every report is made from it."""

from bridgeseg.store.folder import FORMAT, Inspection, is_inspection, open_inspection
from bridgeseg.store.record import Origin
from bridgeseg.store.writer import (
    drop_photo,
    redraw,
    save_failures,
    save_header,
    save_photo,
    save_record,
    set_aside,
    writing,
)

__all__ = [
    "FORMAT",
    "Inspection",
    "Origin",
    "drop_photo",
    "is_inspection",
    "open_inspection",
    "redraw",
    "save_failures",
    "save_header",
    "save_photo",
    "save_record",
    "set_aside",
    "writing",
]
