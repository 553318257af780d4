import numpy as np
import pytest
from astropy.table import Table

from mwsed import MwsedError
from mwsed.milkyway.catalogs import load_training
from mwsed.milkyway.predict import predict_sed
from mwsed.milkyway.user_table import TableConventions


@pytest.fixture
def load(tmp_path):
    def load(content, **conventions):
        path = tmp_path / "mine"
        if isinstance(content, str):
            path.write_text(content)
        else:
            content.write(path, format="ascii.ecsv", overwrite=True)
        return load_training(path, conventions=TableConventions(**conventions))

    return load


def test_names_gaps_and_unused_columns(load):
    training = load(
        "Name;Log Mass;e_log_mass;NUV;NUV_err;M_r;W1mag\n"
        "a;10,5;0,1;-18;0,2;-21;99\n"
        "b;10;;-99;-99;-20;-20,5\n"
        "c;-99;-99;-17;0,1;-19;\n"
    )
    assert training.bands == ("galex_NUV", "sdss_r0", "wise_w1")
    assert training.features.tolist() == [[10.5], [10]]
    assert training.errors.tolist() == [[0.1], [0.1]]
    np.testing.assert_allclose(training.abs_mag, [[-18, -21, np.nan], [np.nan, -20, -20.5]])
    assert training.abs_mag_err[0] == pytest.approx([0.2, 0, 0])
    assert training.notes[0] == "Columns not used: Name."


def test_hubble_constant_imf_and_units_are_converted(load):
    table = Table({"log_mass": [10.0], "disk_scale_length": [1400.0], "sdss_r0": [-20.0]})
    table["disk_scale_length"].unit = "pc"
    training = load(table, h0=100, imf="salpeter")
    assert training.features[0] == pytest.approx([10 + np.log10(0.66 / 0.49), 2.0])
    assert training.abs_mag[0, 0] == pytest.approx(-20 + 5 * np.log10(0.7))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log_mass,r\n3e10,-21\n", "cannot be the log of the stellar mass"),
        ("log_mass,r\n10,14.2\n", "no absolute magnitudes"),
        ("log_mass,r,z\n10,-21,0.03\n", "column 'z' holds no absolute"),
        ("log_mass,r\n10,-21\nten,-20\n", "'ten' in row 2"),
        ("log_mass,r,r_err\n10,-21,-0.1\n", "negative"),
        ("log_mass,r,sdss_r0\n10,-21,-21\n", "both hold"),
        ("log_mass,r,g_err\n10,-21,0.1\n", "but no sdss_g0"),
        ("mass,r\n10,-21\n", "no feature column"),
        ("log_mass,flux\n10,3\n", "no band column"),
        ("log_mass,r,rest_g_r\n10,14,0.6\n", "lacks the column redshift"),
        ("log_mass,r,redshift,rest_abs_mag_r,rest_g_r\n10,14,0.03,-21,0.6\n", "no unit"),
    ],
)
def test_faults_are_named(load, text, message):
    with pytest.raises(MwsedError, match=message):
        load(text)


def test_named_catalogues_take_no_conventions_and_typos_get_a_hint():
    with pytest.raises(MwsedError, match="are known"):
        load_training("lcs", conventions=TableConventions(h0=100))
    with pytest.raises(MwsedError, match="Did you mean dustpedia"):
        load_training("dustpeda")


def observed_frame(count):
    """A table in mJy whose W1 is matched to another survey's r, and its true rest-frame W1 − r."""
    rng = np.random.default_rng(0)
    redshift, g_r = rng.uniform(0.01, 0.09, count), rng.uniform(0.3, 0.9, count)
    mass = rng.normal(10.5, 0.4, count)
    abs_mag_r = rng.normal(-21 - 2 * (mass - 10.5), 0.1)
    r = abs_mag_r + 5 * np.log10(redshift * 4.3e8) + g_r * redshift
    rest = rng.normal(0.5 - g_r, 0.05)
    survey = rng.choice(["north", "south"], count)
    offset = np.where(survey == "north", -0.06, -0.12) * g_r
    anchor = r + offset + rng.normal(0, 0.2, count)  # another aperture, which W1 shares
    w1 = anchor + rest - offset - (2 + 2 * g_r) * redshift
    table = Table({"log_mass": mass, "redshift": redshift, "rest_g_r": g_r})
    table["rest_abs_mag_r"], table["anchor_offset"] = abs_mag_r, offset
    table["anchor_filter"] = survey
    for name, magnitude in {"r": r, "anchor_r": anchor, "W1": w1}.items():
        table[name] = 3631e3 * 10 ** (-0.4 * magnitude)
    return table, rest


def test_an_observed_frame_table_is_brought_to_rest(load):
    table, rest = observed_frame(3000)
    table["W1"][0] *= -1
    training = load(table, unit="mJy")
    assert training.abs_mag[:, 0] == pytest.approx(table["rest_abs_mag_r"])
    assert training.abs_mag[0, 1] == np.inf
    assert np.diff(training.abs_mag)[1:, 0] == pytest.approx(rest[1:], abs=0.03)
    color = predict_sed(training).quantities[0]
    assert color["error_k_correction"] == pytest.approx(training.k_correction_err["wise_w1"])


def test_too_few_galaxies_give_no_k_correction(load):
    with pytest.raises(MwsedError, match="in wise_w1, a k-correction needs 200"):
        load(observed_frame(100)[0], unit="mJy")
