import numpy as np
import pytest
from emcee.autocorr import integrated_time
from scipy.signal import lfilter

from mwsed.inference.convergence import diagnose


def autoregressive(memory, walkers, steps):
    noise = np.random.default_rng(0).standard_normal((1, 2, walkers, steps + 200))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[..., 200:]


@pytest.mark.parametrize(("memory", "steps"), [(0.0, 16), (0.4, 16), (0.9, 1000)])
def test_effective_sample_size_of_a_known_process(memory, steps):
    samples = autoregressive(memory, 512, steps)
    exact = samples.size * (1 - memory) / (1 + memory)
    assert diagnose(("x",), np.exp(samples)).ess_min == pytest.approx(exact, rel=0.15)


def test_effective_sample_size_agrees_with_emcee():
    samples = autoregressive(0.8, 512, 1000)
    time = integrated_time(samples.reshape(1, 1024, -1).T)[0]
    assert diagnose(("x",), samples).ess_min == pytest.approx(samples.size / time, rel=0.15)


@pytest.mark.parametrize(("shift", "stretch"), [(0.4, 1), (0, 1.6)])
def test_ensembles_that_differ_in_place_or_width_fail(shift, stretch):
    samples = autoregressive(0.0, 128, 16)
    assert diagnose(("x",), samples).faults == []
    samples[:, 1] = samples[:, 1] * stretch + shift
    assert any("independent ensembles disagree on x" in f for f in diagnose(("x",), samples).faults)


def test_many_walkers_that_never_move_fail():
    stuck = np.repeat(autoregressive(0.0, 2000, 1), 16, axis=3)
    assert any("walkers disagree" in fault for fault in diagnose(("x",), stuck).faults)
