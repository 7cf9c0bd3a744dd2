"""Coverage of `bln`'s 95% interval for the latent CCC, with clusters and with five raters, on simulated data.

Clustered settings have two raters and 30 clusters of 8 items, and are also fitted as if the items were
independent. The others have five raters who differ in bias, spread and precision, 60 items, and 30% of
the ratings missing. Coverage should be 89-99% in each setting and 92-97% pooled.

Stop it at any time: the same command resumes, and may ask for more replicates. It writes
bounded_coverage.csv.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import boundagree as ba

SETTINGS = {
    "Continuous, CCC 0.8": (ba.Continuous(), 0.8, (0.5, 0.3)),
    "Coarsened 0-100, CCC 0.4": (ba.Coarsened(0, 100), 0.4, (0.4, 0.4)),
    "Binomial 28, CCC 0.6": (ba.Binomial(28), 0.6, (0.4, 0.2)),
}
CLUSTERED = {
    name: ba.Scenario.simple(family, 240, ccc, mean=[1, 0.7], sd=[1, 1.2], cluster_size=8, icc=icc)
    for name, (family, ccc, icc) in SETTINGS.items()
}
PANELS = {
    name: ba.Scenario.simple(
        family, 60, ccc, n_raters=5, mean=[1, 0.8, 1.2, 1, 0.7], sd=[1, 1.2, 1, 0.9, 1.1],
        precision=[0.5, 0, -0.7, 0.4, -0.2], missing=0.3,
    )
    for name, (family, ccc, _) in SETTINGS.items()
}  # fmt: skip
JOINT, IGNORED = (ba.BlnMethod(cluster=cluster, draws=300) for cluster in (True, False))
DESIGNS = {
    "clusters": (CLUSTERED, {"bln": JOINT, "clusters ignored": IGNORED}),
    "five_raters": (PANELS, {"bln": JOINT}),
}
KEPT = ["coverage", "coverage_mcse", "bias", "bias_mcse", "width", "n_used", "n_failed", "n_unconverged"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replicates", type=int, default=200, help="data sets a setting (default: 200)")
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir(), "bounded_coverage"),
        help="keeps finished fits",
    )
    parser.add_argument(
        "--output", type=Path, default=Path(__file__).parent, help="where the summary is written"
    )
    given = parser.parse_args()

    tables = {}
    for design, (scenarios, methods) in DESIGNS.items():
        study = ba.simulation_study(
            scenarios, methods, given.replicates, seed=7, folder=given.folder / design
        )
        tables[design] = study[KEPT].reset_coords(drop=True).to_dataframe(["analysis", "scenario"])
    summary = pd.concat(tables, names=["design"])
    given.output.mkdir(parents=True, exist_ok=True)
    summary.round(4).to_csv(given.output / "bounded_coverage.csv")

    sums = (
        summary.assign(covered=summary["coverage"] * summary["n_used"]).groupby(["design", "analysis"]).sum()
    )
    print(summary.round(3).to_string(), "\n\nPooled coverage")
    print((sums["covered"] / sums["n_used"]).round(3).to_string())


if __name__ == "__main__":
    main()
