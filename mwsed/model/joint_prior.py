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
from mwsed.model.parameters import COLUMN, describe
from mwsed.model.priors import BelowDust2, Beta, Dirichlet, Fixed, Prior, Uniform

MAX_SCORE = 10.0
SCORE_STEP = 0.005
SCORES = np.linspace(-MAX_SCORE, MAX_SCORE, round(2 * MAX_SCORE / SCORE_STEP) + 1)
DUST1, DUST2, DUST_RATIO = COLUMN["dust1"], COLUMN["dust2"], COLUMN["dust_ratio"]


class PriorTables(NamedTuple):
    quantiles: Array  # [free, SCORES]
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
        if sum(self.by_column[column].support[1] for column in self.other_fractions) > 1 + 1e-9:
            raise MwsedError("The SFR fractions could sum to more than 1. Lower their maxima.")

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

    def _cut_dust2_quantiles(self) -> Array:
        dust2, density = self._dust2_weights
        below = cumulative_trapezoid(density, SCORES, initial=0) / self._dust_normalisation
        above = cumulative_trapezoid(density[::-1], SCORES, initial=0)[::-1]
        scores = np.where(below < 0.5, ndtri(below), -ndtri(above / self._dust_normalisation))
        return np.interp(SCORES, scores[np.isfinite(scores)], dust2[np.isfinite(scores)])

    def _table(self, column: int) -> Array:
        if column in self.concentrations:
            older = sum(a for c, a in self.concentrations.items() if c > column)
            return _quantiles(Beta(self.concentrations[column], older + self._oldest_concentration))
        if self.dust1_cut and column == DUST1:
            return _quantiles(Uniform(0.0, 1.0))
        if self.dust1_cut and column == DUST2:
            return self._cut_dust2_quantiles()
        return _quantiles(self.free[column])

    @cached_property
    def tables(self) -> PriorTables:
        cut = self.dust1_cut
        return PriorTables(
            quantiles=np.array([self._table(c) for c in self.free]).reshape(-1, len(SCORES)),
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
