import matplotlib

from mwsed.batch.run import RunOptions
from mwsed.inference.settings import FitSettings
from mwsed.reports.checks_mocks import write_mocks_report
from mwsed.validation.mocks import validate_mocks


def test_a_validation_page_is_drawn_whatever_the_users_matplotlib_settings(tmp_path):
    settings, options = FitSettings(effort=0.1), RunOptions(jobs=1, progress=False)
    found = validate_mocks(tmp_path, from_prior=True, count=2, settings=settings, options=options)
    with matplotlib.rc_context({"text.usetex": True, "text.latex.preamble": r"\undefined"}):
        assert "data:image/png" in write_mocks_report(found).read_text("utf-8")
