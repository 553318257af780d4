import numpy as np
import pytest

from mwsed.datasets.dustpedia import dustpedia_photometry, read_dustpedia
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


@pytest.mark.parametrize(("catalog", "n_bands"), [("dustpedia", 14), ("lcs", 7)])
def test_the_milky_way_is_within_two_sigma_of_the_published(catalog, n_bands):
    sed, published = predict_sed(catalog).sed, published_sed()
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
