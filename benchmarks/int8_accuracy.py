"""What `export --int8` costs a trained run, in IoU on test photos and in file size.

python benchmarks/int8_accuracy.py DATA RUN
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bridgeseg import InputError, load_model
from bridgeseg.datasets import load_sample, read_dataset
from bridgeseg.evaluation.run import Prediction, Tally
from bridgeseg.training import export
from bridgeseg.training.plan import spread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a dataset with a test split")
    parser.add_argument("run", type=Path)
    parser.add_argument("--photos", type=int, default=48, help="how many test photos, evenly spread")
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    samples = spread(read_dataset(given.data).split("test"), given.photos)
    for int8 in False, True:
        try:
            exported = export(given.run, int8)
        except InputError as error:
            print(json.dumps({"int8": int8, "refused": str(error)}), flush=True)
            continue
        model, tally = load_model(exported.path, threads=given.threads), Tally(samples, defects=False)
        with ThreadPoolExecutor(given.threads) as pool:
            predictions = pool.map(model.segment, (load_sample(sample)[0] for sample in samples))
            for sample, masks in zip(samples, predictions, strict=True):
                tally.add(sample, Prediction(masks))
        row = {"int8": int8, "photos": len(samples), "iou": tally.scores().iou}
        row |= {"megabytes": round(exported.path.stat().st_size / 1e6, 1), "difference": exported.difference}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
