"""From photos to an inspection folder: detect, place, link, grade."""

from bridgeseg.pipeline.calls import add_photos, inspect, name_of, update_register
from bridgeseg.pipeline.job import Progress

__all__ = ["Progress", "add_photos", "inspect", "name_of", "update_register"]
