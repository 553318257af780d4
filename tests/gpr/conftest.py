import pytest

from mwsed.milkyway.synthetic import synthetic_table
from mwsed.milkyway.training import TrainingSet

FEATURES = ("log_mass", "axis_ratio", "log_sfr")
BANDS = ("galex_NUV", "sdss_g0", "sdss_r0")


@pytest.fixture
def small_table():
    """300 galaxies with three features and three bands."""
    table = synthetic_table(300)
    return table[[name + suffix for name in (*FEATURES, *BANDS) for suffix in ("", "_err")]]


@pytest.fixture
def training_of():
    def make(table, **selection):
        return TrainingSet.from_table(table, name="mock", **selection)

    return make
