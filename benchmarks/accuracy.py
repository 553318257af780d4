"""Checks the default fit against one at least 30 times longer, and against dynesty.

Usage: python benchmarks/accuracy.py longer|dynesty [GALAXY]...
It prints the largest difference over the free parameters and the SFR.
"""

import sys

import numpy as np

import mwsed
from mwsed.datasets.brown import read_atlas

REFERENCES = {"longer": {"effort": 100}, "dynesty": {"sampler": "dynesty"}}
GALAXIES = ("NGC 0628", "NGC 4125", "NGC 6090", "UGCA 166", "IC 4553")


def compare(galaxy: mwsed.Photometry, reference: str) -> str:
    ours, theirs = mwsed.fit(galaxy), mwsed.fit(galaxy, seed=1, **REFERENCES[reference])
    names = [*ours.model.free, "log_sfr"]
    a, b = (np.array([result.percentiles(name) for name in names]) for result in (ours, theirs))
    shift = abs(a[:, 1] - b[:, 1]) / (np.ptp(b, axis=1) / 2)
    width = abs(np.ptp(a, axis=1) / np.ptp(b, axis=1) - 1)
    return (
        f"| {galaxy.id} | {ours.status}, {theirs.status} | {ours.chi2 / len(galaxy.bands):.2f} "
        f"| {shift.max():.2f}σ ({names[shift.argmax()]}) "
        f"| {width.max():.0%} ({names[width.argmax()]}) "
        f"| {theirs.evaluations / ours.evaluations:.0f} | {theirs.seconds:.0f} |"
    )


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in REFERENCES:
        sys.exit(__doc__)
    galaxies = [galaxy.photometry() for galaxy in read_atlas(*sys.argv[2:] or GALAXIES)]
    if not sys.argv[2:]:
        galaxies.insert(0, mwsed.published_sed().photometry())
    print("| galaxy | status | χ² a band | median | width | likelihoods, times | seconds |")
    for galaxy in galaxies:
        print(compare(galaxy, sys.argv[1]), flush=True)


if __name__ == "__main__":
    main()
