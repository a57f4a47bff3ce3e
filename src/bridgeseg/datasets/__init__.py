"""Labelled photos, as any labelling tool exports them."""

from bridgeseg.datasets.options import ReadOptions
from bridgeseg.datasets.read import read_dataset
from bridgeseg.datasets.samples import Dataset, Sample, load_labels, load_sample
from bridgeseg.datasets.splits import folds, with_splits

__all__ = ["Dataset", "ReadOptions", "Sample", "folds", "load_labels", "load_sample", "read_dataset", "with_splits"]
