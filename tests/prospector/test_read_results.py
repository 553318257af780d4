"""mwsed's result files, opened and drawn by Prospector."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from prospect.io.read_results import results_from, subcorner, traceplot
from prospect.plotting.utils import best_sample

from mwsed.prospector.obs import photometry_from_obs


@pytest.fixture(scope="module")
def opened(mock_result, tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "mock.h5"
    mock_result.save(path)
    yield results_from(str(path))
    pyplot.close("all")


def test_results_from_gives_the_samples_and_the_data(opened, mock_result):
    results, obs, _ = opened
    assert tuple(results["theta_labels"]) == mock_result.model.free
    column = results["theta_labels"].index("dust2")
    assert np.array_equal(results["chain"][..., column].ravel(), mock_result.samples["dust2"])
    assert best_sample(results).shape == (13,)
    assert [each.name for each in obs["filters"]] == [b.name for b in mock_result.photometry.bands]
    assert np.array_equal(results["bestfit"]["photometry"], mock_result.best_maggies)


def test_traceplot_and_subcorner_draw_them(opened, mock_result):
    shown = ["log_mass", "dust2"]
    trace = traceplot(opened[0], showpars=shown, chains=slice(4))
    assert [axes.get_title() for axes in trace.axes] == [*shown, "lnP"]
    corner = subcorner(opened[0], showpars=shown)
    assert f"{np.median(mock_result.samples['log_mass']):.2f}" in corner.axes[0].get_title()


def test_the_obs_of_a_result_keeps_its_limits(mock_result, tmp_path):
    limits = np.arange(len(mock_result.photometry.bands)) == 0
    result = replace(mock_result, photometry=replace(mock_result.photometry, upper_limit=limits))
    result.save(tmp_path / "limits.h5")
    photometry = photometry_from_obs(results_from(str(tmp_path / "limits.h5"))[1])
    assert np.array_equal(photometry.upper_limit, limits)
    assert np.array_equal(photometry.maggies, result.photometry.maggies)
