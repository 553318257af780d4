import pytest
from astropy.table import Table

from mwsed.datasets.atlas3d import metallicities
from mwsed.datasets.openngc import axis_ratios


def test_real_spectra_that_are_shifted_or_end_early(data_folder, run_cli, tmp_path):
    names = ["IC 860", "UGC 8696", "NGC 4860", "NGC 4473", "NGC 337"]
    done = run_cli("validate", "atlas", *names, "--jobs", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    shifted, cut, unresolved, twice_corrected, plain = Table.read(tmp_path / "checks.ecsv")
    assert shifted["shift"] == pytest.approx(700, abs=100)
    assert cut["halpha_snr"] > 5 and not cut["bpt_class"]
    assert not unresolved["dn4000_obs"] > 0
    assert twice_corrected["shift"] == pytest.approx(-2244, abs=150)
    assert plain["bpt_class"] == plain["atlas_class"] == "SF"
    assert len(list(tmp_path.glob("galaxies/*.html"))) == len(names)


def test_the_other_catalogues_are_matched_by_name(data_folder):
    assert metallicities(["NGC 3379", "NGC 0628"]).keys() == {"NGC 3379"}
    assert -0.5 < metallicities(["ngc3379"])["ngc3379"][0] < 0.2
    ratios = axis_ratios(["NGC 0628", "NGC 4631", "Mrk 33"])
    assert ratios.keys() == {"NGC 0628", "NGC 4631"}
    assert ratios["NGC 4631"] < 0.25 and ratios["NGC 0628"] > 0.85  # edge-on and face-on


def test_a_bad_count_gets_one_line(run_cli, tmp_path):
    done = run_cli("validate", "mocks", "--count", 0, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert done.stderr == "mwsed: error: Cannot make 0 mocks. Give a count from 1 to 100,000.\n"
