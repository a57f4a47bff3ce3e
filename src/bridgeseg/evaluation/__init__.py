"""Scores of predicted masks against labels, from counts pooled over a whole set."""

from bridgeseg.evaluation.counts import centreline_f1
from bridgeseg.evaluation.run import evaluate
from bridgeseg.evaluation.scores import Scores

__all__ = ["Scores", "centreline_f1", "evaluate"]
