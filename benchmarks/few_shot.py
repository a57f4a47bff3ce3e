"""Cross-validate `few-shot` at its default settings: python benchmarks/few_shot.py CONCRETE_DAMAGE OUT"""

import argparse
import tomllib
from pathlib import Path

from bridgeseg.datasets import ReadOptions, folds, read_dataset, with_splits
from bridgeseg.evaluation import evaluate
from bridgeseg.segment import load_model
from bridgeseg.training import make_config
from bridgeseg.training.plan import Weighted
from bridgeseg.training.run import train_on


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--set", type=tomllib.loads, action="append", default=[], help="a setting, as TOML")
    arguments = parser.parse_args()
    options = ReadOptions(count_into={"exposed_rebar": "spalling"}, keep=("spalling", "exposed_rebar"))
    samples, models = [], []
    for index, fold in enumerate(folds(read_dataset(arguments.data, options), 3)):
        run = arguments.out / f"fold{index}"
        train_on([Weighted(with_splits(fold))], run, make_config({"net": "few-shot"}, *arguments.set), say=print)
        samples += fold.split("test")
        models += [load_model(run)] * len(fold.split("test"))
    in_turn = iter(models)
    print("IoU, pooled over the folds:", evaluate(samples, lambda rgb: next(in_turn).segment(rgb), defects=False).iou)


if __name__ == "__main__":
    main()
