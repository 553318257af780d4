import pickle
from dataclasses import replace

import numpy as np
import pytest
from prospect import fitting
from prospect.models import priors
from prospect.sources import FastStepBasis
from scipy import stats
from sedpy.observate import getSED

from mwsed import MwsedError, Photometry
from mwsed.model.model_file import load_model
from mwsed.model.priors import Uniform
from mwsed.prospector.fitting import lnprobfn
from mwsed.prospector.model import ProspectorModel
from mwsed.prospector.noise import noise_for
from mwsed.prospector.obs import obs_from_photometry
from mwsed.prospector.source import GridSource

ALPHA = load_model("alpha")
RESHAPED = ALPHA.replace(age_edges=[7.5, 8.5, 9.3]).with_priors(dust_index=-0.3, duste_umin=2)
FREE_REDSHIFT = ALPHA.with_priors(redshift=Uniform(0.5, 0.6))


@pytest.fixture
def setup(mock_galaxy, monkeypatch):
    monkeypatch.delenv("SPS_HOME", raising=False)
    model = ProspectorModel(redshift=mock_galaxy.redshift)
    return {"model": model, "obs": obs_from_photometry(mock_galaxy), "sps": GridSource()}


def predict(setup, theta=None):
    model = setup["model"]
    return model.predict(
        model.initial_theta if theta is None else theta, setup["obs"], setup["sps"]
    )


def log_likelihood(setup, obs):
    theta = setup["model"].initial_theta
    return lnprobfn(theta, **(setup | {"obs": obs}), noise=noise_for(obs), nested=True)


def test_lnprobfn_is_the_papers_prior_times_a_gaussian(setup, mock_truth):
    theta = np.array([mock_truth[name] for name in setup["model"].theta_labels()])
    # The Dirichlet's density is 5!, and dust1 < 2 dust2 leaves 12 of the square's area of 16.
    prior = 120 / (9 * 2.2 * 12 * 2.6 * 14.9 * 0.15 * 6.9)
    obs, maggies = setup["obs"], predict(setup, theta)[1]
    expected = np.log(prior) + stats.norm.logpdf(obs["maggies"], maggies, obs["maggies_unc"]).sum()
    assert fitting.lnprobfn(theta, **setup) == pytest.approx(expected, abs=1e-4)
    assert np.sum(fitting.lnprobfn(theta, **setup, residuals=True) ** 2) < 2 * len(maggies)
    assert pickle.loads(pickle.dumps(setup))["model"].prior_product(theta) == pytest.approx(
        np.log(prior), abs=1e-4
    )


def test_the_spectrum_gives_the_photometry_through_sedpy(setup):
    spectrum, maggies, surviving = predict(setup)
    observed = setup["sps"].wavelengths * 1.02
    f_lambda = spectrum * 3631e-23 * 2.99792458e18 / observed**2
    assert getSED(observed, f_lambda, setup["obs"]["filters"], True) == pytest.approx(maggies, 2e-3)
    assert 0.55 < surviving < 0.7
    setup["obs"]["wavelength"] = observed[500:600]
    assert predict(setup)[0] == pytest.approx(spectrum[500:600])


@pytest.mark.parametrize("name", ["alpha", "alpha-plus", RESHAPED, FREE_REDSHIFT])
def test_draws_and_the_start_lie_inside_the_prior(name):
    model = ProspectorModel(name, redshift=0.1)
    assert tuple(model.theta_labels()) == load_model(name).free
    cube = np.random.default_rng(0).random((20, model.ndim))
    chain = np.array([model.initial_theta, *map(model.prior_transform, cube)])
    low, high = np.transpose(model.theta_bounds())
    assert np.all((chain >= low) & (chain <= high))
    assert np.isfinite(model.prior_product(chain.reshape(3, 7, -1))).sum() == 21


@pytest.mark.parametrize("outside", [{"dust1": 3.0}, {"sfr_fraction_1": 0.9}, {"log_mass": 15}])
def test_powell_meets_a_wall_outside_the_prior(setup, outside):
    theta = setup["model"].initial_theta.copy()
    for name, value in outside.items():
        theta[setup["model"].theta_index[name]] = value
    assert lnprobfn(theta, **setup) == -np.inf
    assert lnprobfn(theta, **setup, negative=True) > 1e40


def test_the_noise_model_censors_upper_limits(setup, mock_galaxy):
    maggies, limits = predict(setup)[1], np.arange(len(mock_galaxy.bands)) < 2
    data = replace(mock_galaxy, maggies=1.2 * maggies, maggies_err=0.1 * maggies)
    assert noise_for(obs_from_photometry(data)) == (None, None)
    obs = obs_from_photometry(replace(data, upper_limit=limits))
    measured = stats.norm.logpdf(1.2 * maggies, maggies, 0.1 * maggies)[2:].sum()
    assert log_likelihood(setup, obs) == pytest.approx(measured + 2 * stats.norm.logcdf(2))
    obs["phot_mask"][0] = False
    assert log_likelihood(setup, obs) == pytest.approx(measured + stats.norm.logcdf(2))


def test_the_noise_model_is_gaussian_in_correlated_magnitudes(setup, mock_galaxy):
    magnitudes = -2.5 * np.log10(predict(setup)[1])
    covariance = 0.01 * np.eye(len(magnitudes)) + 0.05
    observed = magnitudes + np.linspace(0.1, 0.4, len(magnitudes))
    data = Photometry.from_magnitudes(mock_galaxy.bands, observed, covariance, redshift=0.02)
    expected = stats.multivariate_normal.logpdf(observed, magnitudes, covariance)
    assert log_likelihood(setup, obs_from_photometry(data)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model.params.update(zred=np.array([1.0])),
        lambda model: model.params.update(gas_logu=-3),
        lambda model: model.config_dict["dust2"].update(prior=priors.TopHat(mini=0, maxi=1)),
        lambda model: model.config_dict["dust2"].update(isfree=False),
    ],
)
def test_edits_that_would_have_no_effect_are_refused(setup, edit):
    edit(setup["model"])
    with pytest.raises(MwsedError, match="cannot be changed"):
        fitting.lnprobfn(setup["model"].initial_theta, **setup)


def test_redshift_zero_does_not_mean_ten_parsecs():
    with pytest.raises(MwsedError, match="no distance"):
        ProspectorModel(redshift=0.0)


@pytest.mark.parametrize(
    ("definition", "place"),
    [
        (ALPHA, {"redshift": 0.0, "distance_mpc": 1e-5}),
        (RESHAPED, {"redshift": 2.0, "cosmology": "Planck18"}),
        (FREE_REDSHIFT, {}),
        (load_model("alpha-plus"), {"redshift": 0.02, "distance_mpc": 70.0}),
    ],
    ids=["at-10-pc", "reshaped", "free-redshift", "alpha-plus"],
)
def test_both_sources_follow_the_model(fsps_grid, mock_galaxy, request, definition, place):
    if "fagn" in definition.priors:
        request.getfixturevalue("data_folder")
    node = fsps_grid.logzsol[np.abs(fsps_grid.logzsol).argmin()]
    definition = definition.replace(metallicity_spread=0).with_priors(
        logzsol=node, duste_qpah=3, dust2=Uniform(0, 0.5), dust_index=-0.3
    )
    model, obs = ProspectorModel(definition, **place), obs_from_photometry(mock_galaxy)
    sources = GridSource(fsps_grid), FastStepBasis(zcontinuous=1)
    cube = np.random.default_rng(3).uniform(0.02, 0.98, (10, model.ndim))
    if "redshift" in definition.free:  # its ends are tabulated, as the metallicity node is
        cube[:, definition.free.index("redshift")] = np.resize([1e-9, 1 - 1e-9], 10)
    for point in cube:
        ours, stock = (model.predict(model.prior_transform(point), obs, sps) for sps in sources)
        # Prospector's L☉ is 3.846 where FSPS's is 3.839.
        assert ours[1] * 3.846 / 3.839 == pytest.approx(stock[1], rel=5e-3, abs=1e-7 * max(ours[1]))
        assert ours[2] == pytest.approx(stock[2], rel=1e-3)
