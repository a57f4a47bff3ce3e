"""Write the table and the plots from whichever results a folder holds."""

from pathlib import Path

import msgspec
import numpy as np

from bridgeseg.errors import InputError
from bridgeseg.files import write_atomic
from bridgeseg.training.compare.comparison import Comparison
from bridgeseg.training.compare.latency import latencies
from bridgeseg.training.compare.plots import draw_accuracy_against_latency, draw_learning_curves, draw_side_by_side
from bridgeseg.training.compare.results import FORMAT_VERSION, Result, read_result, result_path
from bridgeseg.training.compare.table import make_rows, markdown


def gather(comparison: Comparison, out: Path) -> dict[str, list[Result]]:
    """Return each arm's finished seeds, in the file's order. All must have been scored against the same labels."""
    results: dict[str, list[Result]] = {arm.name: [] for arm in comparison.arms}
    first: tuple[Path, object] | None = None
    for trial in comparison.trials():
        if result := read_result(out, trial):
            path, tested_on = result_path(out, trial), (result.photos, np.sum(result.confusion, 2).tolist())
            first = first or (path, tested_on)
            if tested_on != first[1]:
                raise InputError(f"{path} and {first[0]} come from different photos or labels. Choose another --out.")
            results[trial.arm].append(result)
    return {arm: seeds for arm, seeds in results.items() if seeds}


def write_report(comparison: Comparison, out: Path, measure_latency: bool = True) -> str | None:
    """Write `table.md`, `table.json` and the plots. Return the text of the first, or None if no arm is finished."""
    if not (results := gather(comparison, out)):
        return None
    latency_ms = latencies({arm: seeds[0].card for arm, seeds in results.items()}, out, measure_latency)
    rows = make_rows(comparison.arms, results, latency_ms)
    page = markdown(comparison.title, rows, results)
    write_atomic(out / "table.md", page)
    write_atomic(out / "table.json", msgspec.json.encode({"format_version": FORMAT_VERSION, "rows": rows}))
    draw_learning_curves(results, out / "curves.png")
    if any(row.latency_ms for row in rows):
        draw_accuracy_against_latency(rows, out / "accuracy-latency.png")
    sheets = {t.arm: out / "runs" / t.name / "test-samples.png" for t in comparison.trials(seeds=comparison.seeds[:1])}
    if sheets := {arm: sheet for arm, sheet in sheets.items() if arm in results and sheet.exists()}:
        draw_side_by_side(sheets, out / "predictions.png")
    return page
