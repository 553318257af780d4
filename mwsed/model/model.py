"""A Model: which parts are in, and the prior of each parameter."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mwsed.arrays import Array
from mwsed.errors import MwsedError, did_you_mean
from mwsed.grids.grid import Grid
from mwsed.model.joint_prior import JointPrior
from mwsed.model.parameters import SCALARS, describe
from mwsed.model.priors import (
    BelowDust2,
    Dirichlet,
    Fixed,
    Prior,
    StudentT,
    is_number,
    prior_from_dict,
)
from mwsed.model.sfh import BURST_YEARS, SFH_PARAMETER

MAX_BINS = 20
# FSPS's Padova grid ends at −1.98 and 0.198, which the paper rounds to −2 and 0.2.
METALLICITY_SLACK = 0.025
DEFAULT_SFH_PRIOR = {"dirichlet": Dirichlet(1.0), "continuity": StudentT(0.0, 0.3, 2.0)}

Parameters = Mapping[str, ArrayLike]


@dataclass(frozen=True, kw_only=True)
class Model:
    """`age_edges` are the inner edges of the age bins, in log years, for redshifts up to 0.1.

    The first bin starts now and the last ends at the Big Bang. A parameter without a prior is
    left out: no torus, no burst, the photometry's own redshift. SFH parameters have defaults.
    """

    name: str
    priors: Mapping[str, Prior]
    sfh: str = "dirichlet"
    age_edges: tuple[float, ...] = (8.0, 8.5, 9.0, 9.5, 9.8)
    metallicity_spread: float = 0.1  # dex between the triangular weights; 0 turns them off

    def __post_init__(self) -> None:
        self._check_settings()
        object.__setattr__(self, "age_edges", tuple(map(float, self.age_edges)))
        priors = dict.fromkeys(self.sfh_parameters, DEFAULT_SFH_PRIOR[self.sfh]) | {**self.priors}
        order = [SCALARS[0].name, *self.sfh_parameters, *(q.name for q in SCALARS[1:])]
        for name in priors.keys() - order:
            raise MwsedError(
                f"The model has no parameter {name!r}.{did_you_mean(name, order)} "
                f"With sfh = {self.sfh!r} it takes {', '.join(order)}."
            )
        object.__setattr__(self, "priors", {n: priors[n] for n in order if n in priors})
        self._check_priors()

    def __hash__(self) -> int:
        return hash((self.sfh, self.age_edges, self.metallicity_spread, *self.priors.items()))

    @cached_property
    def sfh_parameters(self) -> tuple[str, ...]:
        return tuple(f"{SFH_PARAMETER[self.sfh]}_{n + 1}" for n in range(len(self.age_edges)))

    @cached_property
    def free(self) -> tuple[str, ...]:
        return tuple(name for name, prior in self.priors.items() if not isinstance(prior, Fixed))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names in a row of the kernel's values."""
        return (*(quantity.name for quantity in SCALARS), *self.sfh_parameters)

    @cached_property
    def joint_prior(self) -> JointPrior:
        return JointPrior(self.priors, self.columns)

    @property
    def burst_share(self) -> float:
        """The part of the youngest bin that `log_burst` acts on; 0 without that parameter."""
        return BURST_YEARS / 10 ** self.age_edges[0] if "log_burst" in self.priors else 0.0

    def replace(self, **changes: Any) -> Self:
        """A copy with other settings. A new `sfh` or number of bins resets the SFH's priors."""
        known = [entry.name for entry in dataclasses.fields(self)]
        for name in changes.keys() - known:
            raise MwsedError(
                f"A model has no setting {name!r}.{did_you_mean(name, known)} "
                "Change parameters with with_priors."
            )
        shape = (changes.get("sfh", self.sfh), np.size(changes.get("age_edges", self.age_edges)))
        if shape != (self.sfh, len(self.age_edges)):
            kept = {n: p for n, p in self.priors.items() if n not in self.sfh_parameters}
            changes = {"priors": kept} | changes
        changes.setdefault("name", self._changed_name)
        return dataclasses.replace(self, **changes)

    def with_priors(self, **stated: Any) -> Self:
        """A copy in which each named parameter has a new Prior, a fixed value, or None (left out).

        `sfr_fraction` and `logsfr_ratio` set every bin's. `dust1` and `dust_ratio` replace
        each other.
        """
        priors = dict(self.priors)
        if stated.keys() & {"dust1", "dust_ratio"}:
            priors = {n: p for n, p in priors.items() if n not in ("dust1", "dust_ratio")}
        if (every_bin := SFH_PARAMETER[self.sfh]) in stated:
            stated = dict.fromkeys(self.sfh_parameters, stated.pop(every_bin)) | stated
        for name, prior in stated.items():
            if prior is None and name in self.columns:
                priors.pop(name, None)
                continue
            try:
                priors[name] = Fixed(0.0) if prior is None else prior_from_dict(prior)
            except MwsedError as error:
                raise MwsedError(f"Prior of {name}: {error}") from None
        return self.replace(priors=priors)

    def values(self, parameters: Parameters) -> Array:
        """The kernel's rows [n, columns] for these values of the free parameters."""
        if missing := [name for name in self.free if name not in parameters]:
            raise MwsedError(f"No value for {', '.join(missing)}. Give every free parameter.")
        try:
            given = [np.asarray(parameters[name], float) for name in self.free]
            count = max((value.size for value in given), default=1)
            values = np.tile(self.joint_prior.fixed_row, (count, 1))
            for column, value in zip(self.joint_prior.free_columns, given, strict=True):
                values[:, column] = value
        except (TypeError, ValueError):
            raise MwsedError(
                "The parameters do not form a table. Give each a number, or a 1-D array of "
                "numbers as long as the others."
            ) from None
        if "dust_ratio" in self.priors:
            dust1, dust2, ratio = map(self.columns.index, ("dust1", "dust2", "dust_ratio"))
            values[:, dust1] = values[:, ratio] * values[:, dust2]
        return values

    def parameters(self, values: Array) -> dict[str, Array]:
        """The free parameters in the kernel's rows."""
        return dict(zip(self.free, values.T[self.joint_prior.free_columns], strict=True))

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Random draws from the prior."""
        return self.from_unit_cube(rng.random((count, len(self.free))))

    def from_unit_cube(self, cube: ArrayLike) -> dict[str, Array]:
        """Parameters [n] from points [n, free], such that a uniform cube gives the prior."""
        return self.parameters(self.joint_prior.from_unit_cube(np.atleast_2d(cube)))

    def log_prior(self, parameters: Parameters) -> Array:
        """The normalised log density of the free parameters."""
        return self.joint_prior.log_density(self.values(parameters))

    def limits(self, name: str, grid: Grid | None = None) -> tuple[float, float]:
        """Where the physics of a parameter is defined, and tabulated in `grid`."""
        if grid and name == "logzsol":
            return grid.logzsol[0] - METALLICITY_SLACK, grid.logzsol[-1] + METALLICITY_SLACK
        if grid and name == "duste_umin":
            return grid.dust_umin[0] - 1e-6, grid.dust_umin[-1] + 1e-6
        if name == "log_burst":  # the last 10 Myr cannot form more than the whole bin
            return -np.inf, round(-np.log10(self.burst_share), 9)
        return describe(name).limits

    def check_against(self, grid: Grid) -> None:
        for name, nodes in (("logzsol", grid.logzsol), ("duste_umin", grid.dust_umin)):
            (low, high), (least, most) = self.priors[name].support, self.limits(name, grid)
            if low < least or high > most:
                raise MwsedError(
                    f"The prior of {name}, {self.priors[name]}, leaves the grid {grid.name}. "
                    f"Keep it within {nodes[0]:.3g} to {nodes[-1]:.3g}."
                )

    @property
    def _changed_name(self) -> str:
        return self.name.removesuffix(" (changed)") + " (changed)"

    def _check_settings(self) -> None:
        if self.sfh not in tuple(SFH_PARAMETER):
            raise MwsedError(f"Unknown sfh {self.sfh!r}. Choose {' or '.join(SFH_PARAMETER)}.")
        edges = self.age_edges
        if not (
            isinstance(edges, list | tuple | np.ndarray)
            and 0 < len(edges) < MAX_BINS
            and all(is_number(edge) and 6 <= edge <= 10.3 for edge in edges)
            and np.all(np.diff(edges) > 0)
        ):
            raise MwsedError(
                f"age_edges = {edges!r} is not valid. Give 1 to {MAX_BINS - 1} rising log10(years) "
                "between 6 and 10.3; leave out now and the Big Bang, which are added."
            )
        if not (is_number(self.metallicity_spread) and 0 <= self.metallicity_spread <= 1):
            raise MwsedError("metallicity_spread is not valid. Give 0 to 1 dex.")

    def _check_priors(self) -> None:
        for quantity in SCALARS:
            if quantity.absent is None and quantity.name not in self.priors:
                raise MwsedError(f"{quantity.name} cannot be left out. Fix it or give it a prior.")
        if ("dust1" in self.priors) == ("dust_ratio" in self.priors):
            raise MwsedError("Give a prior or value to one of dust1 and dust_ratio, not both.")
        if ("fagn" in self.priors) != ("agn_tau" in self.priors):
            raise MwsedError("The torus needs both fagn and agn_tau. Give both or neither.")
        if isinstance(self.priors.get("redshift"), Fixed):
            raise MwsedError("A model cannot fix the redshift. Put it in the catalogue instead.")
        if "log_burst" in self.priors and not 7 < self.age_edges[0] <= 8:
            raise MwsedError("log_burst needs a youngest bin of 10 to 100 Myr. Change age_edges.")
        for name, prior in self.priors.items():
            low, high = self.limits(name)
            if prior.support[0] < low or prior.support[1] > high:
                raise MwsedError(
                    f"The prior of {name}, {prior}, leaves the range that the model covers. "
                    f"Keep it within {low:g} to {high:g}, with min and max."
                )
            for kind, owner in ((Dirichlet, "sfr_fraction"), (BelowDust2, "dust1")):
                if isinstance(prior, kind) and not name.startswith(owner):
                    raise MwsedError(f"A {prior.kind} prior is for {owner}. Give {name} another.")
        self.joint_prior  # noqa: B018 (building it checks the priors that are tied together)
