"""Turn the results of the papers' comparisons into a verdict on each of the papers' claims.

    python benchmarks/paper_claims.py [FOLDER] [--write]

FOLDER holds `compare`'s output folders, each named as its file; by default, the results kept in comparisons/.
--write keeps FOLDER's results there too, and puts the tables into docs/comparison.md.
"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from bridgeseg.training.compare.results import FORMAT_VERSION, Result
from bridgeseg.training.compare.scores import Estimate, estimate, mean_over_seeds
from bridgeseg.training.compare.table import grid, margins_by_score, percent, shared_seeds
from bridgeseg.training.run_file import read_versioned

ROOT = Path(__file__).resolve().parent.parent
KEPT, PAGE = ROOT / "comparisons", ROOT / "docs" / "comparison.md"
BEGIN, END = "<!-- benchmarks/paper_claims.py writes from here -->\n", "<!-- to here -->\n"
NOT_RUN = "This needs a GPU, and has not been run."

Results = dict[str, list[Result]]  # Each arm's seeds.


class Claim(NamedTuple):
    words: str
    arm: str
    against: str
    points: float | None  # The gain in mIoU that the paper reports.


def trans_dcn_claims(net: str, baseline: str) -> list[Claim]:
    return [
        Claim("Trans-DCN beats its SegFormer", net, baseline, 1.16),
        Claim("MFA helps", net, "no-mfa", 3.17),
        Claim("SPP-DCN helps", net, "no-spp-dcn", 1.49),
        Claim("ASFF helps", net, "no-asff", 1.21),
    ]


def pid_mhenet_claims(net: str, baseline: str) -> list[Claim]:
    return [
        Claim("PID-MHENet beats its U-Net", net, baseline, 5.46),
        Claim("The PID encoder alone helps", "pid-encoder", baseline, 3.93),
        Claim("MFEDB alone helps", "mfedb", baseline, 2.37),
    ]


def in_compact(net: str, modules: dict[str, str]) -> list[Claim]:
    return [
        Claim(f"`{net}` beats `compact` at equal steps", net, "compact", None),
        *(
            Claim(f"`compact` gains by {words} at equal time", f"compact+{module}", "compact", None)
            for module, words in modules.items()
        ),
    ]


COMPARISONS = {
    "sheath-slim": (
        "Slim Trans-DCN, on simulated sheaths",
        trans_dcn_claims("trans-dcn-slim", "segformer-slim") + in_compact("trans-dcn-slim", {}),
    ),
    "concrete-slim": (
        "Slim PID-MHENet, on four concrete defects",
        pid_mhenet_claims("pid-mhenet-slim", "unet-slim")
        + in_compact("pid-mhenet-slim", {"attention": "CAE and EMA", "asff": "ASFF"}),
    ),
    "sheath": ("Full-size Trans-DCN, on simulated sheaths", trans_dcn_claims("trans-dcn", "segformer-b3")),
    "concrete": ("Full-size PID-MHENet, on four concrete defects", pid_mhenet_claims("pid-mhenet", "unet")),
}


def read_results(folder: Path) -> Results:
    """Return the seeds that every arm has finished: a gain is a difference within a seed."""
    results: Results = defaultdict(list)
    for path in sorted(folder.glob("*.seed*.json")):
        results[path.name.rpartition(".seed")[0]].append(read_versioned(path, Result, FORMAT_VERSION, "Delete it."))
    whole = shared_seeds(results) if results else set()
    return {arm: [result for result in seeds if result.seed in whole] for arm, seeds in results.items() if whole}


def verdict(gain: Estimate, claimed_points: float | None) -> str:
    _, low, high = (100 * share for share in gain)
    falls_short = claimed_points is not None and high < claimed_points
    if low > 0:
        return "**Held**, by less than the paper's gain" if falls_short else "**Held**"
    if high < 0:
        return "**Did not hold**: it is worse"
    if falls_short:
        return f"**Did not hold**: any gain is under {high:.1f}"
    return f"**Smaller than we can resolve**, ±{(high - low) / 2:.1f}"


def claims_table(claims: list[Claim], results: Results) -> str:
    draws = {arm: mean_over_seeds(seeds)["mIoU"] for arm, seeds in results.items()}
    margin, rows = margins_by_score(results)["mIoU"].gain, []
    for claim in claims:
        found = ["", "Not run"]
        if claim.arm in draws and claim.against in draws:
            gain = estimate(draws[claim.arm] - draws[claim.against], margin, lowest=-1)
            found = [percent(gain, "+"), verdict(gain, claim.points) if margin else "Undecided with one seed"]
        rows.append([claim.words, "" if claim.points is None else f"{claim.points:+.2f}", *found])
    return grid(["Claim", "The paper's gain in mIoU", "Ours", "Verdict"], rows)


def scores_table(results: Results) -> str:
    margins, rows = margins_by_score(results), []
    for arm, seeds in results.items():
        draws = mean_over_seeds(seeds)
        classes = {name: f"{100 * each[0]:.1f}" for name, each in draws.items() if name.startswith("IoU")}
        steps = round(sum(result.history.step for result in seeds) / len(seeds))
        miou = percent(estimate(draws["mIoU"], margins["mIoU"].score))
        rows.append([f"`{arm}`", miou, *classes.values(), f"{steps:,}"])
    return grid(["Arm", "mIoU", *classes, "Steps"], sorted(rows, key=lambda row: row[0].strip("`")))


def section(title: str, claims: list[Claim], results: Results) -> str:
    if not results:
        return f"### {title}\n\n{NOT_RUN}\n"
    seeds = next(iter(results.values()))
    config = seeds[0].config
    method = (
        f"{len(seeds)} seeds; steps of {config['batch']} crops of {config['crop_px']} px; device: {seeds[0].device}. "
        f"In %, on {sum(seeds[0].test_photos)} test photos from {len(seeds[0].test_photos)} sources."
    )
    return f"### {title}\n\n{method}\n\n{claims_table(claims, results)}\n\n{scores_table(results)}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=KEPT)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    sections = []
    for name, (title, claims) in COMPARISONS.items():
        new, kept = options.folder / name / "results", KEPT / name / "results"
        results = read_results(new)
        if results and options.write and new.resolve() != kept:
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(new, kept)
        sections.append(section(title, claims, results or read_results(kept)))
    print(tables := "\n".join(sections))
    if options.write:
        page = PAGE.read_text(encoding="utf-8")
        PAGE.write_text(f"{page[: page.index(BEGIN)]}{BEGIN}\n{tables}\n{page[page.index(END) :]}", encoding="utf-8")


if __name__ == "__main__":
    main()
