import pytest

from mwsed.grids.fsps import cached_fsps_grid


@pytest.fixture(scope="session")
def fsps_grid(sps_home):
    pytest.importorskip("fsps")
    return cached_fsps_grid()
