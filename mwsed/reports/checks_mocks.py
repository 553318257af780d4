"""The report of `mwsed validate mocks`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binom

from mwsed.batch.folder import REPORT_NAME
from mwsed.grids.select import load_grid
from mwsed.model.parameters import describe
from mwsed.reports.checks_plots import one_to_one, panel_grid, percentiles, points, title
from mwsed.reports.page import write_page
from mwsed.reports.style import BLUE, GREY, RED, default_style
from mwsed.validation.mocks import TOLERANCE, MockValidation

RANK_BINS = 10
# What Appendix A says of its own mocks.
IN_THE_PAPER = {
    "logzsol": "intervals off by 15%",
    "dust_index": "intervals off by 25%",
    "log_halpha": "scatter near 0.18",
    "log_hbeta": "scatter near 0.18",
    "balmer_decrement": "scatter 0.02",
}


@default_style
def write_mocks_report(validation: MockValidation) -> Path:
    return write_page(
        "checks_mocks.html",
        validation.run.folder / REPORT_NAME,
        validation=validation,
        grid=load_grid(validation.settings.grid),
        describe=describe,
        tolerance=TOLERANCE,
        in_the_paper=IN_THE_PAPER,
        missed=[row["quantity"] for row in validation.coverage if not row["covered"]],
        ranks=rank_histograms(validation),
        recovery=recovery(validation),
    )


def rank_histograms(validation: MockValidation) -> Figure:
    figure, panels = panel_grid(len(validation.coverage), 4, 1.75)
    count, edges = len(validation.mocks), np.linspace(0, 1, RANK_BINS + 1)
    low, high = binom.interval(0.99, count, 1 / RANK_BINS)
    for panel, row in zip(panels, validation.coverage, strict=True):
        name, colour = row["quantity"], BLUE if row["covered"] else RED
        counts = np.histogram(np.nan_to_num(validation.mocks[f"{name}_rank"]), edges)[0]
        panel.axhspan(low, high, color=GREY, alpha=0.2, linewidth=0)
        panel.stairs(counts, edges, baseline=None, color=colour, linewidth=1.5)
        panel.set(xlim=(0, 1), ylim=(0, 1.15 * max(high, counts.max())), xticks=[0, 0.5, 1])
        title(panel, name)
    for panel in panels[-4:]:
        panel.set_xlabel("rank of the truth")
    for panel in panels[::4]:
        panel.set_ylabel("mocks")
    return figure


def recovery(validation: MockValidation) -> Figure:
    """Figures A.1, A.3 and A.5."""
    figure, panels = panel_grid(len(validation.coverage), 4, 2.2)
    for panel, name in zip(panels, validation.coverage["quantity"], strict=True):
        truth, found = (
            np.asarray(validation.mocks[f"{name}_true"]),
            percentiles(validation.mocks, name),
        )
        if name in ("fagn", "balmer_decrement"):  # they span decades
            name, truth, found = (
                f"log {name.removeprefix('balmer_')}",
                np.log10(truth),
                np.log10(found),
            )
        points(panel, truth, found, BLUE, size=2.2)
        one_to_one(panel, truth, found[1])
        title(panel, name)
    for panel in panels[-4:]:
        panel.set_xlabel("truth")
    for panel in panels[::4]:
        panel.set_ylabel("posterior")
    return figure
