"""Refusing a prediction that the training galaxies cannot support."""

import numpy as np
from scipy.spatial import KDTree

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.milkyway.properties import Target
from mwsed.milkyway.training import Quantity, TrainingSet

NEIGHBORS = 5
# A target is outside the data if its fifth neighbour is further than for 99% of the galaxies
# themselves, and also further than half a standard deviation.
_ISOLATION_PERCENTILE, _ALWAYS_NEAR = 99, 0.5
_PROBES = 500


def least_rows(n_features: int) -> int:
    return 5 * (n_features + 1)


def check_learnable(training: TrainingSet, quantity: Quantity) -> None:
    """There are enough galaxies, and they differ."""
    values = training.measured(quantity)[0]
    known = np.isfinite(values)
    features, needed = training.features[known], least_rows(len(training.feature_names))
    galaxies = _galaxies(training, quantity)
    if len(features) < needed:
        raise MwsedError(
            f"There are {len(features)} {galaxies}, and its features need at least {needed}. "
            "Add galaxies, or choose other bands or fewer features."
        )
    if np.ptp(values[known]) < 1e-9:
        raise MwsedError(f"All {galaxies} have the same value of it. Check the columns.")
    for name, column in zip(training.feature_names, features.T, strict=True):
        if np.ptp(column) < 1e-9:
            raise MwsedError(
                f"{name} is {column[0]:g} for all {galaxies}, so its effect cannot be learnt. "
                "Leave that feature out."
            )


def check_target(training: TrainingSet, quantity: Quantity, target: Target) -> None:
    """The target lies among the galaxies that have this quantity."""
    features = training.features[np.isfinite(training.measured(quantity)[0])]
    galaxies = _galaxies(training, quantity)
    for entry, column in zip(target.properties, features.T, strict=True):
        low, high = column.min(), column.max()
        if not low <= entry.value <= high:
            raise MwsedError(
                f"{entry.name} = {entry.value:.3g} is outside the training data: the {galaxies} "
                f"span {low:.3g} to {high:.3g}. Change it, or use another catalogue."
            )
    if _is_isolated(features, target.values):
        wanted = ", ".join(f"{entry.name} = {entry.value:.3g}" for entry in target.properties)
        raise MwsedError(
            f"The target is outside the training data: the {galaxies} cover each property, but "
            f"hardly any is near {wanted} in all at once. Change the properties, or use another "
            "catalogue or fewer features."
        )


def _galaxies(training: TrainingSet, quantity: Quantity) -> str:
    return f"galaxies with {quantity.name} in {training.name}"


def _is_isolated(features: Array, point: Array) -> bool:
    spread = features.std(axis=0)
    scaled, point = features / spread, point / spread
    distances = np.linalg.norm(scaled - point, axis=1)
    reach = np.partition(distances, NEIGHBORS - 1)[NEIGHBORS - 1]
    if reach <= _ALWAYS_NEAR:
        return False
    probes = scaled[:: max(1, len(scaled) // _PROBES)]
    usual, _ = KDTree(scaled, balanced_tree=False).query(probes, k=[NEIGHBORS + 1])
    return bool(reach > np.percentile(usual, _ISOLATION_PERCENTILE))
