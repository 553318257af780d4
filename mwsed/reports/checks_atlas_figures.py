"""The figures of the atlas's report. Numbers are those of Leja et al. 2017."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mwsed.arrays import Array
from mwsed.reports.checks_galaxy import INSTRUMENTS
from mwsed.reports.checks_plots import one_to_one, panel_grid, percentiles, points, title
from mwsed.reports.page import format_number
from mwsed.reports.style import BLUE, GREEN, GREY, INK, PURPLE, RED, log_axis, new_figure
from mwsed.validation import stacks
from mwsed.validation.atlas import AtlasValidation
from mwsed.validation.atlas_galaxy import CheckedGalaxy
from mwsed.validation.checks import CHECKS, SAMPLES
from mwsed.validation.scores import MIN_GALAXIES

CLASS_COLOURS = {"SF": BLUE, "SF/AGN": PURPLE, "AGN": RED, "": GREY}
STAR_FORMING_LOG_SSFR = -11
PAH_MICRONS = (6.2, 7.7, 8.6, 11.3, 12.6, 17.0)


def predicted_against_observed(checks: Table, scores: Table, names: Sequence[str]) -> Figure:
    """Figures 9 to 13."""
    columns = 2 if len(names) == 4 else 3
    figure, panels = panel_grid(len(names), columns, 3.5 if columns == 2 else 3.0)
    for panel, name in zip(panels, names, strict=True):
        _check_panel(panel, checks, scores, name)
    _legend(panels[0])
    return figure


def error_budget(checks: Table, scores: Table) -> Figure:
    """Figures 14 and 16."""
    figure, (kennicutt, by_metallicity, correlated) = panel_grid(3, 3, 3.0)
    _check_panel(kennicutt, checks, scores, "log_halpha_kennicutt")
    sample = checks[SAMPLES["paper"].of(checks)]
    ratio = np.asarray(sample["log_halpha_p50"] - sample["log_halpha_kennicutt_p50"])
    _by_class(by_metallicity, sample, np.asarray(sample["logzsol_p50"]), ratio)
    by_metallicity.set(xlabel="log Z/Z☉", ylabel="log CLOUDY / Kennicutt")
    halpha, hbeta = (_residuals(sample, name) for name in ("log_halpha", "log_hbeta"))
    _by_class(correlated, sample, halpha, hbeta)
    one_to_one(correlated, halpha, hbeta)
    correlated.set(xlabel="Hα residual (dex)", ylabel="Hβ residual (dex)")
    if len(sample) > 2:
        title(correlated, f"correlation {np.corrcoef(halpha, hbeta)[0, 1]:.2f}")
    return figure


def posterior_widths(galaxies: Sequence[CheckedGalaxy], checks: Table, scores: Table) -> Figure:
    """Figure 17."""
    figure, panels = panel_grid(2, 2, 2.9)
    chosen = np.flatnonzero(SAMPLES["paper"].of(checks))
    edges = np.linspace(-1, 1, 25)
    for panel, name in zip(panels, ("log_halpha", "log_hbeta"), strict=True):
        score = _score(scores, name)
        stacked = np.zeros(len(edges) - 1)
        for index in chosen.tolist():
            centred = galaxies[index].result.samples[name] - checks[f"{name}_p50"][index]
            stacked += np.histogram(np.clip(centred, -1, 1), edges)[0] / len(centred)
        observed = np.clip(score["offset"] - _residuals(checks[chosen], name), -1, 1)
        panel.stairs(stacked, edges, fill=True, color=BLUE, alpha=0.35, label="posteriors")
        panel.stairs(np.histogram(observed, edges)[0], edges, color=RED, label="observed")
        panel.set(xlabel=f"{CHECKS[name].label} − the posterior's median", ylabel="galaxies")
        within = (format_number(score[f"within_{n}sigma"], ".0%") for n in (1, 2))
        title(panel, "{} within 1σ, {} within 2σ".format(*within))
    panels[0].legend(frameon=False, fontsize=8)
    return figure


def residuals(galaxies: Sequence[CheckedGalaxy], checks: Table) -> Figure:
    """Figure 8."""
    figure, axes = new_figure(4, 2, height=9.2, width_ratios=[3.4, 1])
    figure.subplots_adjust(wspace=0.2)
    forming = np.asarray(checks["log_ssfr_p50"]) > STAR_FORMING_LOG_SSFR
    groups = {"star-forming": (forming, BLUE), "quiescent": (~forming, RED)}
    chi2 = np.array([g.result.chi2 / len(g.result.errors) for g in galaxies])
    rows = [("Photometry", *stacks.photometric_residuals(galaxies), chi2)]
    for name, label in INSTRUMENTS.items():
        rms = np.array([g.ratio_rms(name) if name in g.observed else np.nan for g in galaxies])
        rows.append((label, stacks.centres(name), stacks.spectral_residuals(galaxies, name), rms))
    for (panel, histogram), (label, wavelength, values, summary) in zip(axes, rows, strict=True):
        photometry = label == "Photometry"
        limit = 6 if photometry else 0.3 if label == "Optical" else 0.8
        for group, (members, colour) in groups.items():
            for row in values[members]:
                there = np.isfinite(row)
                panel.plot(wavelength[there] / 1e4, row[there], color=colour, lw=0.4, alpha=0.15)
            enough = np.isfinite(values[members]).sum(axis=0) >= MIN_GALAXIES
            median = np.ma.median(np.ma.masked_invalid(values[members]), axis=0)[enough]
            panel.plot(wavelength[enough] / 1e4, median, color=colour, zorder=3, label=group)
            edges = np.linspace(0, 5 if photometry else limit / 1.5, 21)
            counts = np.histogram(np.minimum(summary[members], edges[-1]), edges)[0]
            histogram.stairs(counts, edges, color=colour)
        panel.axhline(0, color=INK, linewidth=0.6)
        panel.set(xlim=wavelength[[0, -1]] / 1e4, ylim=(-limit, limit))
        panel.set_xlabel("wavelength (µm)" if photometry else "rest wavelength (µm)")
        panel.set_ylabel("(observed − fit) / σ" if photometry else "log observed / predicted")
        histogram.set(xlabel="χ² per band" if photometry else "r.m.s. (dex)", ylabel="galaxies")
        if label in ("Photometry", "Spitzer IRS"):
            log_axis(panel, "x")
        title(panel, label)
    axes[0, 0].legend(frameon=False, fontsize=8, ncols=2, loc="upper center")
    return figure


def dust(galaxies: Sequence[CheckedGalaxy], checks: Table) -> Figure:
    """Figures 18 to 20."""
    figure, (slope, by_mass, irs) = panel_grid(3, 3, 3.2)
    _by_class(slope, checks, percentiles(checks, "dust2"), percentiles(checks, "attenuation_slope"))
    depth = np.linspace(0.01, max(2, np.max(checks["dust2_p50"])), 100)
    for factor, dashes in [(1, "-"), (0.75, "--"), (1.25, "--")]:
        slope.plot(depth, factor * 2.8 / (1 + 3 * np.sqrt(depth)), dashes, color=INK, linewidth=0.9)
    slope.set(xlabel="diffuse τ at 5500 Å", ylabel="−d ln τ / d ln λ at 5500 Å")
    _legend(slope, "upper right")

    log_mass, qpah = percentiles(checks, "log_mass"), percentiles(checks, "duste_qpah")
    _by_class(by_mass, checks, log_mass, qpah)
    by_mass.set(xlabel="log M∗ (M☉)", ylabel="PAH fraction (%)")

    microns = stacks.centres("irs") / 1e4
    found = stacks.irs_stacks(galaxies, log_mass[1], qpah[1])
    for stack, colour in zip(found, (RED, GREEN, BLUE), strict=False):
        label = f"{stack.qpah[0]:.1f}–{stack.qpah[-1]:.1f}% ({len(stack.qpah)})"
        irs.plot(microns, stack.spectrum, color=colour, linewidth=1.1, label=label)
    irs.vlines(PAH_MICRONS, 0, 1, GREY, ":", lw=0.7, transform=irs.get_xaxis_transform())
    irs.set(xlabel="rest wavelength (µm)", ylabel="relative λLλ", xlim=(microns[0], 30))
    log_axis(irs, "x")
    if found:
        irs.legend(frameon=False, fontsize=7.5, handlelength=1, loc="upper right")
    return figure


def models_side_by_side(validation: AtlasValidation) -> Figure:
    figure, panels = panel_grid(len(validation.checks), min(len(validation.checks), 3), 3.3)
    for panel, (model, checks) in zip(panels, validation.checks.items(), strict=True):
        _check_panel(panel, checks, validation.scores[model], "log_halpha", "classified")
        panel.text(0.04, 0.92, model, transform=panel.transAxes, parse_math=False)
    return figure


def _score(scores: Table, name: str, sample: str | None = None) -> Table:
    wanted = (scores["check"] == name) & (scores["sample"] == (sample or CHECKS[name].samples[0]))
    return scores[wanted][0]


def _residuals(checks: Table, name: str) -> Array:
    return np.asarray(checks[f"{name}_p50"]) - np.asarray(checks[f"{name}_obs"])


def _check_panel(
    panel: Axes, checks: Table, scores: Table, name: str, sample: str | None = None
) -> None:
    score = _score(scores, name, sample)
    chosen = checks[SAMPLES[score["sample"]].of(checks)]
    value, error = (np.asarray(chosen[f"{name}_{suffix}"]) for suffix in ("obs", "obs_err"))
    predicted = percentiles(chosen, name)
    _by_class(panel, chosen, np.array([value - error, value, value + error]), predicted)
    one_to_one(panel, value, predicted[1])
    quantity, comma, variant = CHECKS[name].label.partition(",")
    panel.set(xlabel=f"observed {quantity}", ylabel=f"predicted{comma}{variant}")
    offset, scatter = format_number(score["offset"], "+.2f"), format_number(score["scatter"])
    title(panel, f"offset {offset}, scatter {scatter} ({score['n']})")


def _by_class(panel: Axes, checks: Table, x: Array, y: Array) -> None:
    for name, colour in CLASS_COLOURS.items():
        members = np.asarray(checks["bpt_class"] == name)
        points(panel, x[..., members], y[..., members], colour, label=name or "no class")


def _legend(panel: Axes, place: Literal["upper left", "upper right"] = "upper left") -> None:
    panel.legend(frameon=False, fontsize=8, handletextpad=0, borderaxespad=0.2, loc=place)
