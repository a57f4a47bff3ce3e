"""From photos to an inspection folder."""

from bridgeseg.pipeline.batch import Progress, add_photos, inspect

__all__ = ["Progress", "add_photos", "inspect"]
