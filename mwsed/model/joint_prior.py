"""The prior of all parameters together, as a map from independent standard normal scores.

Samplers work on the scores. There no parameter has an edge, and one that the data leave alone
is Gaussian. Each prior becomes a table of quantiles, so any prior runs compiled.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import gammaln, ndtri, xlogy

from mwsed.arrays import Array
from mwsed.compiled import compiled, inlined
from mwsed.errors import MwsedError
from mwsed.model.interpolation import bracket
from mwsed.model.parameters import COLUMN, describe
from mwsed.model.priors import (
    BelowDust2,
    Beta,
    Dirichlet,
    Fixed,
    Histogram,
    Prior,
    Uniform,
    normal_scores,
)

MAX_SCORE = 10.0
SCORE_STEP = 0.005
SCORES = np.linspace(-MAX_SCORE, MAX_SCORE, round(2 * MAX_SCORE / SCORE_STEP) + 1)
DUST1, DUST2, DUST_RATIO = COLUMN["dust1"], COLUMN["dust2"], COLUMN["dust_ratio"]


class PriorTables(NamedTuple):
    quantiles: Array  # [free, SCORES]
    histogram_axes: Array  # [H], among the free parameters
    histogram_knots: Array  # [H, 2, K]: scores, then values
    free_columns: Array
    fixed_row: Array
    dirichlet_columns: Array  # SFR fractions that hold a share of what is left
    other_fraction_columns: Array
    dust1_cut: Array  # min, max and max_ratio where dust1 holds a share of its range; or empty
    dust1_from_ratio: bool


@inlined
def quantile(table: Array, score: float) -> float:
    position = (min(max(score, -MAX_SCORE), MAX_SCORE - 1e-9) + MAX_SCORE) / SCORE_STEP
    index = int(position)
    return table[index] + (position - index) * (table[index + 1] - table[index])


@inlined
def histogram_quantile(knots: Array, score: float) -> float:
    """Even steps in score would bridge a histogram's gaps, and fill them with samples."""
    low, share = bracket(knots[0], score)
    return knots[1, low] + share * (knots[1, low + 1] - knots[1, low])


@inlined
def break_stick(tables: PriorTables, values: Array) -> None:
    left = 1.0
    for index in range(len(tables.other_fraction_columns)):
        left -= values[tables.other_fraction_columns[index]]
    for index in range(len(tables.dirichlet_columns)):
        column = tables.dirichlet_columns[index]
        values[column] *= left
        left -= values[column]


@inlined
def tie_dust1(tables: PriorTables, values: Array) -> None:
    if tables.dust1_from_ratio:
        values[DUST1] = values[DUST_RATIO] * values[DUST2]
    elif len(tables.dust1_cut):
        low, high, max_ratio = tables.dust1_cut[0], tables.dust1_cut[1], tables.dust1_cut[2]
        values[DUST1] = low + values[DUST1] * (min(high, max_ratio * values[DUST2]) - low)


@inlined
def fill_values(tables: PriorTables, scores: Array, values: Array) -> None:
    for column in range(len(values)):
        values[column] = tables.fixed_row[column]
    for index in range(len(scores)):
        values[tables.free_columns[index]] = quantile(tables.quantiles[index], scores[index])
    for index in range(len(tables.histogram_axes)):
        axis, knots = tables.histogram_axes[index], tables.histogram_knots[index]
        values[tables.free_columns[axis]] = histogram_quantile(knots, scores[axis])
    break_stick(tables, values)
    tie_dust1(tables, values)


@compiled
def values_from_scores(tables: PriorTables, scores: Array, values: Array) -> None:
    """Fill the kernel's rows [n, columns] from scores [n, free]."""
    for row in range(len(scores)):
        fill_values(tables, scores[row], values[row])


@lru_cache(maxsize=128)
def _quantiles(prior: Prior) -> Array:
    return prior.at_normal_score(SCORES)


class JointPrior:
    def __init__(self, priors: Mapping[str, Prior], columns: Sequence[str]) -> None:
        self.by_column = {columns.index(name): prior for name, prior in priors.items()}
        self.free = {c: p for c, p in self.by_column.items() if not isinstance(p, Fixed)}
        self.free_columns = np.array(list(self.free), np.int64)
        self.fixed_row = np.array([describe(name).absent or 0.0 for name in columns], float)
        for column in self.by_column.keys() - self.free:
            self.fixed_row[column] = self.by_column[column].support[0]

        self.concentrations = {
            c: p.concentration for c, p in self.free.items() if isinstance(p, Dirichlet)
        }
        self.other_fractions = [
            column
            for column, name in enumerate(columns)
            if name.startswith("sfr_fraction") and column not in self.concentrations
        ]
        ranges = [self.by_column[column].support for column in self.other_fractions]
        if sum(high for _, high in ranges) > 1 + 1e-9:
            raise MwsedError("The SFR fractions could sum to more than 1. Lower their maxima.")
        if self.concentrations and sum(low for low, _ in ranges) > 1 - 1e-9:
            raise MwsedError("The fixed SFR fractions leave nothing to the rest. Fix those at 0.")

        dust1 = self.by_column.get(DUST1)
        self.dust1_cut = dust1 if isinstance(dust1, BelowDust2) else None
        if (cut := self.dust1_cut) and cut.max_ratio * self.by_column[DUST2].support[1] <= cut.min:
            raise MwsedError(f"No dust1 satisfies {cut} with this dust2. Fix dust1 too.")

    @property
    def _oldest_concentration(self) -> float:
        return sum(self.concentrations.values()) / len(self.concentrations)

    @cached_property
    def _dust2_weights(self) -> tuple[Array, Array]:
        """dust2 at SCORES before the cut on dust1, and the density in score that the cut leaves."""
        assert self.dust1_cut
        cut, prior = self.dust1_cut, self.by_column[DUST2]
        dust2 = _quantiles(prior) if DUST2 in self.free else np.full_like(SCORES, prior.support[0])
        allowed = np.clip((cut.max_ratio * dust2 - cut.min) / (cut.max - cut.min), 0, 1)
        return dust2, allowed * np.exp(-(SCORES**2) / 2) / np.sqrt(2 * np.pi)

    @cached_property
    def _dust_normalisation(self) -> float:
        return float(np.trapezoid(self._dust2_weights[1], SCORES))

    def _through_dust_cut(self, scores: Array, dust2: Array) -> tuple[Array, Array]:
        """Knots of dust2's own prior, as knots of what the cut on dust1 leaves of it."""
        density = self._dust2_weights[1] / self._dust_normalisation
        below = cumulative_trapezoid(density, SCORES, initial=0)
        above = cumulative_trapezoid(density[::-1], SCORES, initial=0)[::-1]
        cut_scores = normal_scores(below, above)
        finite = np.isfinite(cut_scores)
        moved = np.interp(scores, SCORES[finite], cut_scores[finite], left=np.nan, right=np.nan)
        return moved[np.isfinite(moved)], dust2[np.isfinite(moved)]

    def _histogram_knots(self, column: int, prior: Histogram, count: int) -> Array:
        """[2, count]: the quantiles at SCORES and at its edges, then padding."""
        inner = np.abs(prior.edge_scores) < MAX_SCORE
        scores = np.append(SCORES, prior.edge_scores[inner])
        values = np.append(_quantiles(prior), np.array(prior.edges)[inner])
        scores, values = np.sort(scores), np.sort(values)
        if self.dust1_cut and column == DUST2:
            scores, values = self._through_dust_cut(scores, values)
        beyond = scores[-1] + 1 + np.arange(count - len(scores))
        return np.array([np.append(scores, beyond), np.pad(values, (0, len(beyond)), "edge")])

    def _table(self, column: int) -> Array:
        if column in self.concentrations:
            older = sum(a for c, a in self.concentrations.items() if c > column)
            return _quantiles(Beta(self.concentrations[column], older + self._oldest_concentration))
        if self.dust1_cut and column == DUST1:
            return _quantiles(Uniform(0.0, 1.0))
        if self.dust1_cut and column == DUST2:
            return np.interp(SCORES, *self._through_dust_cut(SCORES, self._dust2_weights[0]))
        return _quantiles(self.free[column])

    @cached_property
    def tables(self) -> PriorTables:
        cut = self.dust1_cut
        histograms = {c: p for c, p in self.free.items() if isinstance(p, Histogram)}
        count = len(SCORES) + max((len(prior.edges) for prior in histograms.values()), default=0)
        knots = [self._histogram_knots(c, prior, count) for c, prior in histograms.items()]
        return PriorTables(
            quantiles=np.array([self._table(c) for c in self.free]).reshape(-1, len(SCORES)),
            histogram_axes=np.flatnonzero([column in histograms for column in self.free]),
            histogram_knots=np.array(knots, float).reshape(-1, 2, count),
            free_columns=self.free_columns,
            fixed_row=self.fixed_row,
            dirichlet_columns=np.array(list(self.concentrations), np.int64),
            other_fraction_columns=np.array(self.other_fractions, np.int64),
            dust1_cut=np.array([cut.min, cut.max, cut.max_ratio] if cut else [], float),
            dust1_from_ratio=DUST_RATIO in self.by_column,
        )

    def from_scores(self, scores: Array) -> Array:
        values = np.empty((len(scores), len(self.fixed_row)))
        values_from_scores(self.tables, np.ascontiguousarray(scores, float), values)
        return values

    def from_unit_cube(self, cube: Array) -> Array:
        return self.from_scores(ndtri(cube))

    def log_density(self, values: Array) -> Array:
        total = np.zeros(len(values))
        for column in self.free.keys() - self.concentrations:
            total += self.free[column].log_density(values[:, column])
        if self.dust1_cut:
            allowed = values[:, DUST1] <= self.dust1_cut.max_ratio * values[:, DUST2]
            total += np.where(allowed, -np.log(self._dust_normalisation), -np.inf)
        if self.concentrations:
            total += self._dirichlet_log_density(values)
        return total

    def _dirichlet_log_density(self, values: Array) -> Array:
        alpha = np.array([*self.concentrations.values(), self._oldest_concentration])
        left = np.maximum(1 - values[:, self.other_fractions].sum(axis=1), 1e-300)
        shares = values[:, list(self.concentrations)] / left[:, None]
        shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
        density = xlogy(alpha - 1, np.maximum(shares, 1e-300)).sum(axis=1)
        density += gammaln(alpha.sum()) - gammaln(alpha).sum() - (len(alpha) - 1) * np.log(left)
        return np.where(shares.min(axis=1) >= -1e-12, density, -np.inf)
