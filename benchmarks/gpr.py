"""Our regression beside one scikit-learn start, on synthetic galaxies with six features.

Usage: python benchmarks/gpr.py [ROWS]...     Each size runs in its own process, on one core.
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from mwsed.arrays import Array
from mwsed.milkyway.gpr.regression import Regression
from mwsed.milkyway.predict import predict_sed
from mwsed.milkyway.properties import MILKY_WAY, Target
from mwsed.milkyway.synthetic import synthetic_table
from mwsed.milkyway.training import Quantity, TrainingSet

G_R = Quantity("sdss_g0", "sdss_r0")
HELD_OUT = 10_000


def galaxies(count: int, seed: int) -> TrainingSet:
    return TrainingSet.from_table(synthetic_table(count, seed), name="synthetic")


def held_out_rms(predict: Callable[[Array], Array]) -> float:
    tested = galaxies(HELD_OUT, seed=1)
    return float(np.sqrt(np.mean((predict(tested.features) - tested.measured(G_R)[0]) ** 2)))


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def one_scikit_learn_start(rows: int) -> str:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel

    training = galaxies(rows, seed=0)
    regressor = GaussianProcessRegressor(RBF(np.ones(6)) + WhiteKernel(1.0), normalize_y=True)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        regressor.fit(training.features, training.measured(G_R)[0])
        seconds, peak = time.process_time() - start, peak_megabytes()
    rms = held_out_rms(regressor.predict)
    return f"scikit-learn, 1 band {rows:8,} rows {seconds:6.1f} s {peak:5.0f} MB  g-r RMS {rms:.5f}"


def whole_prediction(rows: int) -> str:
    """All that `mwsed predict` computes: 14 bands, covariance, Eddington bias and the tables."""
    training = galaxies(rows, seed=0)
    with threadpool_limits(1):
        start = time.process_time()
        predict_sed(training)
        seconds, peak = time.process_time() - start, peak_megabytes()
        target, rng = Target(tuple(MILKY_WAY.values())), np.random.default_rng(0)
        (curve,) = Regression.fit(training, (G_R,), "robust", target, rng).curves
    rms = held_out_rms(lambda features: curve.predict(features).mean)
    return f"mwsed, 14 bands      {rows:8,} rows {seconds:6.1f} s {peak:5.0f} MB  g-r RMS {rms:.5f}"


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [30_000, 100_000, 300_000]
    for job, size in [(one_scikit_learn_start, 2000), *((whole_prediction, n) for n in sizes)]:
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            print(process.submit(job, size).result(), flush=True)
