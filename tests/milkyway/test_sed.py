from dataclasses import replace

import numpy as np
import pytest
from astropy import units
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from mwsed import MwsedError
from mwsed.milkyway.properties import changed_properties
from mwsed.milkyway.published import published_sed
from mwsed.milkyway.sed import SED

# Fielder et al., Table 1: wavelength (µm), log νLν (W, h = 1) and its error. H, W1 and W3 are
# left out, as the paper's own tables disagree on them.
TABLE_1 = {
    "galex_FUV": (0.155, 35.53, 0.20),
    "galex_NUV": (0.2275, 35.63, 0.20),
    "sdss_u0": (0.354, 36.01, 0.06),
    "sdss_g0": (0.475, 36.44, 0.02),
    "sdss_r0": (0.622, 36.62, 0.09),
    "sdss_i0": (0.763, 36.66, 0.01),
    "sdss_z0": (0.905, 36.70, 0.02),
    "twomass_J": (1.25, 36.67, 0.04),
    "twomass_Ks": (2.15, 36.39, 0.06),
    "wise_w2": (4.618, 35.58, 0.10),
    "wise_w4": (22.194, 35.49, 0.30),
}


def correlated_sed(seed=0):
    mixing = np.random.default_rng(seed).normal(0, 0.1, (14, 20))
    return replace(published_sed(), covariance=mixing @ mixing.T)


def saved(table, path):
    table.write(path, overwrite=True)
    return path


def test_published_sed_matches_the_luminosities_of_table_1():
    sed = published_sed()
    area = 4 * np.pi * (10 * units.pc) ** 2
    for band, (microns, log_power, error) in TABLE_1.items():
        row = sed.bands.index(band)
        frequency = (microns * units.um).to(units.Hz, units.spectral())
        power = (sed.abs_mag[row] * units.ABmag).to(units.Jy) * area * frequency
        assert np.log10(power.to_value("W") * 0.7**2) == pytest.approx(log_power, abs=0.07)
        own_error = sed.abs_mag_err[row] if band == "sdss_r0" else sed.color_err[row]
        assert 0.4 * own_error == pytest.approx(error, abs=0.05)


def test_published_sed_is_at_ten_parsecs_with_a_common_error():
    photometry = published_sed().photometry()
    assert (photometry.redshift, photometry.distance_mpc) == (0, 1e-5)
    assert -2.5 * np.log10(photometry.maggies[4]) == pytest.approx(-21.45, abs=0.005)
    assert photometry.mag_covariance[0, 13] == pytest.approx(0.23**2)


def test_colors_have_the_errors_of_random_draws():
    sed = correlated_sed()
    draws = np.random.default_rng(1).multivariate_normal(sed.abs_mag, sed.covariance, 40_000)
    assert sed.color_err == pytest.approx((draws - draws[:, [4]]).std(axis=0), rel=0.02)


def test_simpler_errors_keep_what_they_promise():
    sed = correlated_sed()
    by_band, by_color = sed.with_independent_bands(), sed.with_independent_colors()
    assert by_band.covariance == pytest.approx(np.diag(np.diag(sed.covariance)))
    assert by_color.color_covariance == pytest.approx(np.diag(sed.color_err**2))
    assert by_color.abs_mag_err[4] == pytest.approx(sed.abs_mag_err[4])


def test_file_keeps_everything_and_is_not_overwritten(tmp_path):
    properties = changed_properties({"log_mass": (10.0, 0.2)})
    sed = replace(correlated_sed(), source="Benítez: #1", properties=properties)
    sed.write(tmp_path / "sed.ecsv")
    read = SED.read(tmp_path / "sed.ecsv")
    assert read.photometry().fingerprint() == sed.photometry().fingerprint()
    assert (read.source, read.properties, read.is_milky_way) == (sed.source, properties, False)
    with pytest.raises(MwsedError, match="exists already"):
        sed.write(tmp_path / "sed.ecsv")


@given(st.lists(st.integers(0, 13), min_size=2, unique=True))
def test_rows_may_be_sorted_or_deleted(tmp_path_factory, rows):
    sed = correlated_sed()
    read = SED.read(saved(sed.table()[rows], tmp_path_factory.getbasetemp() / "rows.ecsv"))
    assert read.bands == tuple(sed.bands[row] for row in rows)
    assert np.array_equal(read.covariance, sed.covariance[np.ix_(rows, rows)])


def test_independent_colors_survive_a_csv(tmp_path):
    read = SED.read(saved(published_sed().table(), tmp_path / "sed.csv"))
    assert read.covariance == pytest.approx(published_sed().covariance)


def test_a_covariance_lost_in_a_csv_is_noticed(tmp_path):
    with pytest.raises(MwsedError, match="only ECSV"):
        SED.read(saved(correlated_sed().table(), tmp_path / "sed.csv"))


def test_a_typed_table_has_independent_bands(tmp_path):
    path = tmp_path / "typed.csv"
    path.write_text("Band;Abs Mag;Abs_Mag_Err\nFUV;-17,2;0,6\nNUV;-99;\nSDSS_r;-21,5;0,2\n")
    sed = SED.read(path)
    assert sed.bands == ("galex_FUV", "sdss_r0")
    assert sed.abs_mag.tolist() == [-17.2, -21.5]
    assert sed.covariance == pytest.approx(np.diag([0.36, 0.04]))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("abs_mag", -15.0, "color of galex_FUV disagrees"),
        ("abs_mag_err", 0.1, "abs_mag_err of galex_FUV disagrees"),
        ("abs_mag_err", 0.0, "not positive"),
        ("color_err", 0.1, "color_err of galex_FUV disagrees"),
        ("band", "galex_NUV", "2 times|not positive definite"),
        ("band", "galex_XUV", "Unknown band"),
        ("band", "bessell_B", "does not fit the bands"),
    ],
)
def test_an_inconsistent_edit_is_refused(tmp_path, column, value, message):
    table = published_sed().table()
    table[column][0] = value
    with pytest.raises(MwsedError, match=message):
        SED.read(saved(table, tmp_path / "sed.ecsv"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mwsed_format": 99}, "newer mwsed"),
        ({"properties": "heavy"}, "damaged"),
        ({"covariance": [[1.0]]}, "does not fit the bands"),
    ],
)
def test_a_bad_header_is_refused(tmp_path, change, message):
    table = published_sed().table()
    table.meta.update(change)
    with pytest.raises(MwsedError, match=message):
        SED.read(saved(table, tmp_path / "sed.ecsv"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"abs_mag": [12.0]}, "apparent"),
        ({"abs_mag": [-20.0] * units.Jy}, "AB magnitudes"),
        ({"abs_mag": ["bright"]}, "plain number"),
        ({"flux": [1.0]}, "no column abs_mag"),
    ],
)
def test_other_tables_are_refused(tmp_path, columns, message):
    table = Table({"band": ["sdss_r0"], "abs_mag_err": [0.1], **columns})
    with pytest.raises(MwsedError, match=message):
        SED.read(saved(table, tmp_path / "sed.ecsv"))
