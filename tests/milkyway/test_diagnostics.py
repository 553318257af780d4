from dataclasses import replace

import numpy as np
import pytest

from mwsed.milkyway.diagnostics import verdicts
from mwsed.milkyway.properties import changed_properties
from mwsed.milkyway.published import published_sed


def test_the_published_sed_gets_the_verdicts_of_section_4_1():
    assert {v.zone.quantity.label: v.region for v in verdicts(published_sed())} == {
        "u − r": "green valley",
        "g − r": "green valley",
        "NUV − r": "blue cloud",
        "log sSFR [1/yr]": "star-forming",
        "W2 − W3": "star-forming",
    }


def test_probabilities_match_random_draws():
    sed = replace(published_sed(), properties=changed_properties({"log_mass": (11.0, 0.8)}))
    rng = np.random.default_rng(0)
    g, r = rng.multivariate_normal(sed.abs_mag, sed.covariance, 100_000).T[3:5]
    above_edge = g - r - (0.6 + 0.06 * (rng.normal(11.0, 0.8, 100_000) - 10))
    shares = np.histogram(above_edge, [-9, 0, 0.1, 9])[0] / 100_000
    assert verdicts(sed)[1].probabilities == pytest.approx(shares, abs=0.006)


def test_exact_properties_give_a_certain_verdict():
    exact = changed_properties({"log_mass": (11.0, 0), "log_sfr": (-1.0, 0)})
    verdict = verdicts(replace(published_sed(), properties=exact))[3]
    assert (verdict.region, verdict.probabilities) == ("quiescent", (1, 0, 0))


def test_zones_without_their_bands_are_left_out():
    sed = published_sed()
    optical = replace(
        sed, bands=sed.bands[3:7], abs_mag=sed.abs_mag[3:7], covariance=sed.covariance[3:7, 3:7]
    )
    assert [v.zone.quantity.label for v in verdicts(optical)] == ["g − r", "log sSFR [1/yr]"]
