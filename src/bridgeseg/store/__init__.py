"""The inspection folder: one record per photo, with its mask and pictures. Every report is made from it."""

from bridgeseg.store.folder import FORMAT, Inspection, is_inspection, open_inspection
from bridgeseg.store.record import Origin
from bridgeseg.store.writer import save_failures, save_photo, writing

__all__ = [
    "FORMAT",
    "Inspection",
    "Origin",
    "is_inspection",
    "open_inspection",
    "save_failures",
    "save_photo",
    "writing",
]
