"""From a photo to regions: model files, tiles, and the rules that turn probabilities into defects."""

from bridgeseg.segment.card import ModelCard
from bridgeseg.segment.model import load_model
from bridgeseg.segment.segmenter import Segmenter

__all__ = ["ModelCard", "Segmenter", "load_model"]
