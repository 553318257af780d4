from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from mwsed.datasets.dustpedia import MASS_SCALE_ERR, dustpedia_photometry, read_dustpedia
from mwsed.datasets.openngc import axis_ratios
from mwsed.milkyway.catalogs import load_training
from mwsed.milkyway.cross_validation import cross_validate
from mwsed.milkyway.predict import predict_sed
from mwsed.milkyway.published import published_sed

pytestmark = pytest.mark.usefixtures("data_folder")


def test_dustpedias_axis_ratios_match_openngcs():
    table = read_dustpedia()
    theirs = axis_ratios(table["id"])
    offsets = [row["axis_ratio"] - theirs[row["id"]] for row in table if row["id"] in theirs]
    assert len(offsets) > 600
    assert np.median(np.abs(offsets)) < 0.005


def test_dustpedias_photometry_keeps_negative_fluxes_and_the_far_ir():
    galaxies = dustpedia_photometry(read_dustpedia())
    assert len(galaxies) == 875 - 51  # those under a major flag in every band
    assert any((galaxy.maggies < 0).any() for galaxy in galaxies)
    assert sum(galaxy.bands[-1].name == "herschel_spire_500" for galaxy in galaxies) > 700


def test_dustpedias_mass_scale_error_is_its_offset_from_gswlc():
    def mass_to_light(catalog):
        table = load_training(catalog).table()
        color, mass = table["sdss_g0"] - table["sdss_r0"], table["log_mass"]
        ratio = np.asarray(mass + 0.4 * np.asarray(table["sdss_r0"]))
        bins = pairwise([0.3, 0.5, 0.6, 0.7])
        return np.array(
            [np.median(ratio[(a < color) & (color < b) & (mass > 9.5)]) for a, b in bins]
        )

    offsets = mass_to_light("lcs") - mass_to_light("dustpedia")
    assert offsets == pytest.approx(MASS_SCALE_ERR, abs=0.04)
    assert load_training("dustpedia").mass_scale_err == MASS_SCALE_ERR


@pytest.mark.parametrize(("catalog", "n_bands"), [("dustpedia", 14), ("lcs", 7)])
def test_the_milky_way_is_within_two_sigma_of_the_published(catalog, n_bands):
    # Without the allowance for the mass scale, which would only make it easier.
    training = replace(load_training(catalog), mass_scale_err=0.0)
    prediction, published = predict_sed(training), published_sed()
    assert prediction.n_galaxies == prediction.missing["used"].max()
    sed = prediction.sed
    assert sed.bands == published.bands[:n_bands]
    (ours, our_err), (theirs, their_err) = (
        np.where(x.color_err > 0, [x.color, x.color_err], [x.abs_mag, x.abs_mag_err])[:, :n_bands]
        for x in (sed, published)
    )
    assert np.all(np.abs(ours - theirs) < 2 * np.hypot(our_err, their_err))


@pytest.mark.parametrize("catalog", ["dustpedia", "lcs"])
def test_held_out_galaxies(catalog):
    scores = cross_validate(load_training(catalog)).scores()
    pooled = {(row["sample"], row["method"]): row for row in scores if row["quantity"] == "pooled"}
    ours, papers = pooled["box", "robust"], pooled["box", "paper"]
    assert 0.63 < pooled["all", "robust"]["within_1sigma"] < 0.73
    assert ours["n"] == papers["n"]
    assert ours["log_density"] > papers["log_density"]
    assert ours["rms"] <= papers["rms"]
