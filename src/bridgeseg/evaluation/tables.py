"""Scores as text, the same in the terminal and on the page."""

from bridgeseg.evaluation.scores import Interval, Scores

HEADINGS = ("class", "IoU", "95% interval", "precision", "recall", "F1", "line F1", "defects found", "alarms/photo")


def figure(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def class_rows(scores: Scores) -> list[tuple[str, ...]]:
    """Return the headings, and then one row for each class."""
    rows: list[tuple[str, ...]] = [HEADINGS]
    for name, iou in scores.iou.items():
        ratios = (column[name] for column in (scores.precision, scores.recall, scores.f1, scores.centreline_f1))
        defects = scores.defects[name]
        found = f"{round((scores.defect_recall[name] or 0) * defects):,} of {defects:,}" if defects else "n/a"
        alarms = figure(scores.false_alarms_per_photo[name], 2)
        rows.append((name, figure(iou), _span(scores.iou_interval[name]), *map(figure, ratios), found, alarms))
    return rows


def overall(scores: Scores) -> dict[str, str]:
    return {
        "mIoU": figure(scores.miou) + (f" ({_span(scores.miou_interval)})" if scores.miou_interval else ""),
        "mIoU with background": figure(scores.miou_with_background),
        "Acc": figure(scores.accuracy, 4),
        "mPA": figure(scores.mpa),
    }


def _span(interval: Interval) -> str:
    return "-".join(map(figure, interval)) if interval else "n/a"
