from dataclasses import replace

import numpy as np
import pytest
from sedpy.observate import getSED, load_filters

from mwsed.datasets.benitez import read_template
from mwsed.milkyway.comparisons import equation_7, find_matches
from mwsed.milkyway.published import published_sed


@pytest.fixture(scope="module")
def matches(data_folder):
    return find_matches(published_sed())


def test_equation_7_by_hand():
    # 30 mag fainter throughout, and 0.5 mag redder in NUV − r.
    chi2, scaled = equation_7(published_sed(), {"sdss_r0": (9.0, 0.02), "galex_NUV": (13.1, 0.1)})
    in_dex = 0.2**2 / ((0.4 * 0.38) ** 2 + 0.04**2 + np.log10(1.1) ** 2)
    assert chi2 == pytest.approx(in_dex)
    assert np.isfinite(scaled).sum() == 2


def test_the_error_of_the_scale_does_not_count():
    sed, measured = published_sed(), {"sdss_r0": (9.0, 0.02), "wise_w1": (9.3, 0.1)}
    vaguer = replace(sed, covariance=sed.covariance + 1.0)
    assert equation_7(vaguer, measured)[0] == pytest.approx(equation_7(sed, measured)[0])


def test_the_papers_matches_come_out_on_top(matches):
    names = [match.name for match in matches.atlas]
    assert names[:2] == ["NGC 4138", "NGC 3351"]
    assert {"NGC 5055", "NGC 3265"} < set(names[:5])
    assert matches.templates[0].name == "Sbc"


def test_templates_have_sedpys_colors_from_fuv_to_ks(matches):
    filters = load_filters(published_sed().bands[:10])
    fine = np.arange(1000.0, 25_500.0)
    for match in matches.templates:
        expected = getSED(fine, np.interp(fine, *read_template(match.name)), filters)
        colors = match.abs_mag - match.abs_mag[4]
        assert colors[:10] == pytest.approx(expected - expected[4], abs=0.01)
        assert np.isnan(colors[10:]).all()


def test_a_scaled_spectrum_passes_through_its_photometry(matches):
    sed, best = published_sed(), matches.atlas[0]
    at_bands = np.interp(sed.wavelength, *best.scaled_spectrum(sed))
    assert at_bands[3:11] == pytest.approx(best.abs_mag[3:11], abs=0.25)
