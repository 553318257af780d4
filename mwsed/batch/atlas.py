"""Fitting the Brown atlas."""

from pathlib import Path
from typing import Any

from mwsed.batch.run import Run, fit_galaxies
from mwsed.datasets.brown import read_atlas
from mwsed.inference.settings import FitSettings


def fit_atlas(
    *names: str,
    out: str | Path,
    far_ir: bool = True,
    settings: FitSettings | None = None,
    **changes: Any,
) -> Run:
    """Fit the named galaxies, or all 129. Keywords are those of `fit_galaxies`."""
    # The whole atlas is the catalogue, so that one folder can gather galaxies from several runs.
    atlas = [galaxy.photometry(far_ir=far_ir) for galaxy in read_atlas()]
    ids = [galaxy.name for galaxy in read_atlas(*names)] if names else []
    return fit_galaxies(atlas, out, settings, ids=ids, **changes)
