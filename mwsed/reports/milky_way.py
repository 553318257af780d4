"""The Milky Way's page: its SED and, if it has been fitted, the fits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mwsed.batch.folder import REPORT_NAME
from mwsed.errors import MwsedError
from mwsed.inference.result import Result
from mwsed.milkyway.comparisons import MIN_AXIS_RATIO
from mwsed.milkyway.diagnostics import LOG_SSFR, sed_of, verdicts
from mwsed.milkyway.fit import MilkyWayFit
from mwsed.milkyway.prediction import Prediction
from mwsed.milkyway.properties import MILKY_WAY
from mwsed.milkyway.published import is_published, published_sed
from mwsed.milkyway.sed import SED
from mwsed.reports import sed_plots
from mwsed.reports.color_diagrams import plot_color_diagrams
from mwsed.reports.fit_plots import COMPARED, draw_histories, draw_posteriors, plot_comparison
from mwsed.reports.galaxy import Estimate, FitView, citations
from mwsed.reports.page import write_page
from mwsed.reports.style import BLUE, RED, default_style, legend_above, new_figure

MEASURED = ("log_mass", "log_sfr")  # both fitted and among the galaxy's properties
_FIELDER = (
    "Fielder et al. 2021, “Constraining the Milky Way's Ultraviolet to Infrared SED with "
    "Gaussian Process Regression” (the Milky Way's SED and properties)"
)
_MATCH_PAPERS = (
    "Benítez et al. 2004 (the templates)",
    "Brown et al. 2014, ApJS 212, 18 (the atlas)",
    "OpenNGC, by M. Verga (axis ratios)",
)


def write_milky_way_report(run: MilkyWayFit, folder: str | Path) -> Path:
    """Write report.html in the folder."""
    notes, matches_plot = list(run.notes), None
    if run.matches:
        try:
            matches_plot = sed_plots.plot_matches(run.sed, run.matches)
        except MwsedError as error:  # the spectra are downloaded only now
            notes.append(f"The matches' spectra are not drawn: {error}")
    context = _sed_context(run.source)
    context["citations"] += citations(*run.results.values())
    context["citations"] += _MATCH_PAPERS if run.matches else ()
    return write_page(
        "milky_way.html",
        Path(folder, REPORT_NAME),
        **context,
        run=run,
        fit=FitView(run.result),
        notes=notes,
        history_plot=plot_history_and_measured(run),
        measured={name: Estimate.of(run.result, name) for name in MEASURED},
        models=_comparison(run.by_model),
        errors=_comparison(run.by_errors),
        matches_plot=matches_plot,
        min_axis_ratio=MIN_AXIS_RATIO,
    )


def write_prediction_report(prediction: Prediction, folder: str | Path) -> Path:
    """Write report.html for an SED that has not been fitted."""
    context = _sed_context(prediction)
    return write_page("milky_way.html", Path(folder, REPORT_NAME), **context, run=None, notes=[])


@default_style
def plot_history_and_measured(run: MilkyWayFit) -> Figure:
    """The SFH, and the fitted mass and SFR beside those among the galaxy's properties."""
    figure, (history, *panels) = new_figure(1, 3, height=3.0, width_ratios=(2.2, 1, 1))
    figure.subplots_adjust(wspace=0.1, top=0.86)
    draw_histories(history, [run.result.sfh])
    for panel, name in zip(panels, MEASURED, strict=True):
        known = run.sed.properties[name]
        panel.axvspan(known.value - known.error, known.value + known.error, fc=(RED, 0.25))
        panel.axvline(known.value, color=RED, lw=1.4)
        draw_posteriors(panel, name, [run.result])
    labels = ["fitted", "measured from inside, ±1σ" if run.sed.is_milky_way else "assumed, ±1σ"]
    legend_above(figure, [Patch(fc=(color, 0.3), ec=color) for color in (BLUE, RED)], labels)
    return figure


def _comparison(results: Mapping[str, Result]) -> dict[str, Any] | None:
    if len(results) < 2:
        return None
    estimates = {name: [Estimate.of(r, name) for r in results.values()] for name in COMPARED}
    return {"results": results, "estimates": estimates, "plot": plot_comparison(results)}


def _sed_context(source: SED | Prediction) -> dict[str, Any]:
    sed, published = sed_of(source), published_sed()
    prediction = source if isinstance(source, Prediction) else None
    is_new = not is_published(sed)
    is_correlated = np.triu(sed.covariance, 1).any()
    found = verdicts(source)
    has_colors = any(verdict.zone.quantity != LOG_SSFR for verdict in found)
    return {
        "sed": sed,
        "prediction": prediction,
        "changed": [entry for name, entry in sed.properties.items() if entry != MILKY_WAY[name]],
        "short_name": sed_plots.short_name,
        "published": {row["band"]: row for row in published.table()} if is_new else None,
        "offsets": sed_plots.color_offsets(sed, published),
        "published_plot": sed_plots.plot_beside_published(sed) if is_new else None,
        "correlation_plot": sed_plots.plot_correlation(sed) if is_new and is_correlated else None,
        "effects_plot": sed_plots.plot_property_effects(prediction) if prediction else None,
        "verdicts": found,
        "diagrams_plot": plot_color_diagrams(source) if has_colors else None,
        "citations": [_FIELDER, *([prediction.credit] if prediction and prediction.credit else [])],
    }
