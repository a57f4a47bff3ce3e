"""Train several networks on the same data with the same budget, and compare them on its test photos."""

from bridgeseg.training.compare.comparison import Comparison, read_comparison
from bridgeseg.training.compare.report import write_report
from bridgeseg.training.compare.trials import TrialsOutcome, run_trials

__all__ = ["Comparison", "TrialsOutcome", "read_comparison", "run_trials", "write_report"]
