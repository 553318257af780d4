"""Checks the default fit against one with 100 times the effort, and against dynesty.

Usage: python benchmarks/accuracy.py longer|dynesty [--model NAME] [GALAXY]...
By default it fits the Milky Way and five atlas galaxies. It prints the
largest difference over the free parameters and the SFR.
"""

import argparse

import numpy as np

import mwsed
from mwsed.datasets.brown import read_atlas

REFERENCES = {"longer": {"effort": 100}, "dynesty": {"sampler": "dynesty"}}
GALAXIES = ("NGC 0628", "NGC 4125", "NGC 6090", "UGCA 166", "IC 4553")


def compare(galaxy: mwsed.Photometry, reference: str, model: str) -> str:
    ours = mwsed.fit(galaxy, model=model)
    theirs = mwsed.fit(galaxy, model=model, seed=1, **REFERENCES[reference])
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
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("reference", choices=REFERENCES)
    parser.add_argument("galaxies", nargs="*")
    parser.add_argument("--model", default="alpha")
    options = parser.parse_intermixed_args()
    galaxies = [galaxy.photometry() for galaxy in read_atlas(*options.galaxies or GALAXIES)]
    if not options.galaxies:
        galaxies.insert(0, mwsed.published_sed().photometry())
    print("| galaxy | status | χ² a band | median | width | likelihoods, times | seconds |")
    for galaxy in galaxies:
        print(compare(galaxy, options.reference, options.model), flush=True)


if __name__ == "__main__":
    main()
