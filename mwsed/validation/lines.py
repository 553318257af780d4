"""Gaussian emission lines on a model continuum (Leja et al. 2017, §2.2.1).

A search over shift and width finds the lines and sets the continuum's smoothing. Gauss–Newton
steps then fit the spectrum and all its bootstrap copies at once.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mwsed.arrays import Array
from mwsed.validation.spectrum import SPEED_OF_LIGHT, RestSpectrum


class Line(NamedTuple):
    """A line, with its twin if it is a doublet. Wavelengths are in vacuum Å."""

    name: str
    label: str
    wavelength: float
    twin_wavelength: float = 0.0
    twin_ratio: float = 0.0  # the twin's flux over the line's


class Window(NamedTuple):
    """A stretch of spectrum with one shift and one linear normalisation of the continuum."""

    low: float
    high: float
    lines: tuple[Line, Line]


# The doublets' ratios are those of Storey & Zeippen 2000.
HBETA = Line("hbeta", "Hβ", 4862.68)
OIII = Line("oiii", "[O III] 5007", 5008.24, 4960.30, 1 / 2.98)
HALPHA = Line("halpha", "Hα", 6564.61)
NII = Line("nii", "[N II] 6583", 6585.27, 6549.86, 1 / 3.0)
WINDOWS = (Window(4700, 5100, (HBETA, OIII)), Window(6350, 6680, (HALPHA, NII)))
# [Ar IV], He I, [O I] and He I again: in the windows, but not fitted.
UNFITTED_LINES = np.array([4712.6, 4741.4, 4923.3, 6365.5, 6680.0])
UNFITTED_HALF_WIDTH = 10.0

MIN_RESOLUTION = 400
MIN_PIXELS = 30
MAX_SHIFT = 2500.0  # km/s; the atlas's NGC 4473 has had its 2244 km/s taken off twice
SHIFTS = np.arange(-MAX_SHIFT, MAX_SHIFT + 1, 50.0)
USUAL_SHIFT = 500.0  # km/s: a prior, without which noise alone could choose any of them
MAX_WIDTH = 15.0  # σ, Å
WIDTH_STEP = 0.2  # in ln σ
# How far shifts (km/s) and widths (ln σ) stray between windows and between lines. These priors
# steady a line that is faint, blended or cut off; a strong line overrules them.
SHIFT_SPREAD = 100.0
WIDTH_SPREAD = 0.2
SHAPE_SPREAD = np.array([SHIFT_SPREAD, WIDTH_SPREAD, WIDTH_SPREAD])
STEPS = 6
# Keeps a line that lies wholly beyond the last pixel from making the equations singular.
RIDGE = 1e-9


class Alignment(NamedTuple):
    """Where the features of a window lie, and how broad they are."""

    shift: float  # km/s
    width: float  # σ, Å

    @property
    def stretch(self) -> float:
        return 1 + self.shift / SPEED_OF_LIGHT

    def lay(self, continuum: RestSpectrum, wavelength: Array) -> Array:
        """The continuum on these pixels, shifted and smoothed like the data."""
        rest = wavelength / self.stretch
        return continuum.smoothed(self.width, rest[0], rest[-1]).at(rest)


@dataclass(frozen=True, eq=False)
class LineFits:
    """Fits to n versions of one window."""

    flux: Array  # [n, 2], of each line without its twin
    shape: Array  # [n, 3]: the shift, and ln σ of each line
    continuum: Array  # [n, pixels]
    emission: Array  # [n, pixels]


def align(
    spectrum: RestSpectrum, continuum: RestSpectrum, windows: list[Window]
) -> list[Alignment]:
    """The first pass: the shift and the width that suit emission and absorption in each window.

    The windows are held together, since one alone can mistake [N II] for Hα.
    """
    parts = [spectrum.between(window.low, window.high) for window in windows]
    pixel = max(float(np.median(np.diff(part.wavelength))) for part in parts)
    widths = np.exp(np.arange(np.log(MAX_WIDTH), np.log(np.clip(0.6 * pixel, 0.7, 9)), -WIDTH_STEP))
    costs = [
        np.array([_cost_of_shifts(part, continuum, window, width) for width in widths])
        for part, window in zip(parts, windows, strict=True)
    ]
    width_gap = (np.subtract.outer(np.log(widths), np.log(widths)) / WIDTH_SPREAD) ** 2
    shift_gap = (np.subtract.outer(SHIFTS, SHIFTS) / SHIFT_SPREAD) ** 2
    # For each width and shift of one window: the best that the other can do, gaps included.
    from_other = [
        ((cost + width_gap[..., None]).min(axis=1)[:, None] + shift_gap).min(axis=2)
        for cost in reversed(costs)
    ]
    totals = np.array(costs) + (from_other if len(costs) == 2 else 0) + (SHIFTS / USUAL_SHIFT) ** 2
    best = [np.unravel_index(np.argmin(total), total.shape) for total in totals]
    return [Alignment(float(SHIFTS[column]), float(widths[row])) for row, column in best]


def without_unfitted_lines(part: RestSpectrum, alignment: Alignment) -> RestSpectrum:
    distance = np.abs(part.wavelength[:, None] / alignment.stretch - UNFITTED_LINES).min(axis=1)
    keep = distance > UNFITTED_HALF_WIDTH
    return RestSpectrum(part.wavelength[keep], part.flux[keep])


def fit_lines(
    data: RestSpectrum,
    continuum: Array,
    window: Window,
    expected: Array,
    start: Array,
    noise: float,
) -> LineFits:
    """Fit each of the n spectra in `data`, with the normalisation of its continuum [n, pixels].

    `expected` [n, 3] is the centre of the priors on the shape, and `start` the first guess.
    """
    shape = np.broadcast_to(start, expected.shape).copy()
    basis = continuum_basis(data.wavelength, continuum)
    prior_weight = np.r_[np.zeros(4), (noise / SHAPE_SPREAD) ** 2]
    for step_number in range(STEPS + 1):
        profiles, by_shift, by_width = _profiles(data.wavelength, window, shape, derivatives=True)
        linear = np.concatenate([profiles, basis], axis=1)
        amplitudes = _solve(linear, data.flux)
        flux = amplitudes[:, :2]
        if step_number == STEPS:
            break
        slopes = [_combine(flux, by_shift)[:, None], flux[..., None] * by_width]
        jacobian = np.concatenate([linear, *slopes], axis=1)
        residual = data.flux - _combine(amplitudes, linear)
        pull = prior_weight * np.pad(expected - shape, ((0, 0), (4, 0)))
        step = _solve(jacobian, residual, prior_weight, pull)[:, 4:]
        shape += step / np.maximum(1, np.abs(step / SHAPE_SPREAD).max(axis=1, keepdims=True))
    return LineFits(flux, shape, _combine(amplitudes[:, 2:], basis), _combine(flux, profiles))


def _cost_of_shifts(
    part: RestSpectrum, continuum: RestSpectrum, window: Window, width: float
) -> Array:
    """−2 ln L at each of `SHIFTS`, for noise of unknown size."""
    rest = part.wavelength / (1 + SHIFTS[:, None] / SPEED_OF_LIGHT)
    shifted = continuum.smoothed(width, rest.min(), rest.max()).at(rest)
    shape = np.column_stack([SHIFTS, np.full((len(SHIFTS), 2), np.log(width))])
    (profiles,) = _profiles(part.wavelength, window, shape)
    design = np.concatenate([profiles, continuum_basis(part.wavelength, shifted)], axis=1)
    residual = part.flux - _combine(_solve(design, part.flux), design)
    return len(part.wavelength) * np.log((residual**2).sum(axis=1) + np.finfo(float).tiny)


def continuum_basis(wavelength: Array, continuum: Array) -> Array:
    """[n, 2, pixels]: the continuum times 1 and times λ, both scaled to be near 1."""
    level = continuum / continuum.mean(axis=-1, keepdims=True)
    return np.stack([level, level * (wavelength - wavelength.mean()) / np.ptp(wavelength)], axis=1)


def _profiles(wavelength: Array, window: Window, shape: Array, derivatives: bool = False) -> Array:
    """[1 or 3, n, 2, pixels]: each line at unit flux, then its slopes by shift and by ln σ."""
    result = np.zeros((3 if derivatives else 1, len(shape), 2, len(wavelength)))
    stretch = 1 + shape[:, :1] / SPEED_OF_LIGHT
    for index, line in enumerate(window.lines):
        width = np.exp(shape[:, index + 1, None])
        for rest, share in [(line.wavelength, 1), (line.twin_wavelength, line.twin_ratio)]:
            if not share:
                continue
            centre, reach = rest * stretch, 6 * width.max()
            near = slice(*np.searchsorted(wavelength, [centre.min() - reach, centre.max() + reach]))
            x = (wavelength[near] - centre) / width
            gaussian = share / (np.sqrt(2 * np.pi) * width) * np.exp(-0.5 * x**2)
            result[0, :, index, near] += gaussian
            if derivatives:
                result[1, :, index, near] += gaussian * x * (rest / SPEED_OF_LIGHT / width)
                result[2, :, index, near] += gaussian * (x**2 - 1)
    return result


def _solve(
    design: Array, target: Array, prior_weight: Array | float = 0.0, pull: Array | float = 0.0
) -> Array:
    """Least squares for each of n designs [n, terms, pixels], by the normal equations."""
    normal = design @ design.mT + (RIDGE + prior_weight) * np.eye(design.shape[1])
    projected = (design @ target[..., None])[..., 0] + pull
    return np.linalg.solve(normal, projected[..., None])[..., 0]


def _combine(weights: Array, terms: Array) -> Array:
    return (weights[:, None] @ terms)[:, 0]
