"""Plots as inline SVG. A panel costs under a millisecond, far less than one in matplotlib.

That matters for the atlas, where each of 129 galaxies has a page of eight panels.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from mwsed.arrays import Array

LEFT, RIGHT, TOP, BOTTOM = 62, 18, 24, 42  # px


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float
    log: bool = False

    @classmethod
    def around(cls, label: str, *values: ArrayLike, log: bool = False) -> "Scale":
        """A scale that holds all the values that it can show, with a margin."""
        shown = np.concatenate([np.ravel(part) for part in values])
        shown = np.log10(shown[shown > 0]) if log else shown[np.isfinite(shown)]
        low, high = (shown.min(), shown.max()) if len(shown) else (0.0, 1.0)
        ends = np.array([low, high]) + np.array([-0.06, 0.06]) * (high - low or 1.0)
        low, high = 10**ends if log else ends
        return cls(label, low, high, log)

    def share(self, values: ArrayLike) -> Array:
        """0 at the low end and 1 at the high end."""
        points = np.r_[self.low, self.high, values]
        if self.log:
            points = np.log10(np.maximum(points, self.low / 1e3))
        return np.clip((points[2:] - points[0]) / (points[1] - points[0]), -1, 2)

    def ticks(self) -> Array:
        if self.log:
            first, last = np.floor(np.log10([self.low, self.high]))
            decades = 10 ** np.arange(first, last + 1, 1 + (last - first) // 8)
            steps = [1, 2, 5] if self.high < 100 * self.low else [1]
            values: Array = np.outer(decades, steps).ravel()
        else:
            values = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        return values[(self.low <= values) & (values <= self.high)]


class Mark(NamedTuple):
    kind: str  # line, band or dots: a class in the page's style sheet
    colour: str
    label: str
    path: str


@dataclass
class Panel:
    """Marks on two scales. The macro `panel` in checks_parts.html draws it."""

    x: Scale
    y: Scale
    width: int = 900
    height: int = 260
    marks: list[Mark] = field(default_factory=list)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height of the area inside the axes."""
        return LEFT, TOP, self.width - LEFT - RIGHT, self.height - TOP - BOTTOM

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "") -> None:
        self.marks.append(Mark("line", colour, label, "M" + self._path("%d %d ", x, y)))

    def band(self, x: Array, low: Array, high: Array, colour: str) -> None:
        outline = self._path("%d %d ", np.r_[x, x[::-1]], np.r_[low, high[::-1]])
        self.marks.append(Mark("band", colour, "", f"M{outline}Z"))

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "") -> None:
        self.marks.append(Mark("dots", colour, label, self._path("M%d %dh0", x, y)))

    def bars(self, x: Array, low: Array, high: Array, colour: str) -> None:
        ends = np.repeat(x, 2), np.column_stack([low, high]).ravel()
        self.marks.append(Mark("line", colour, "", self._path("M%d %d %d %d", *ends)))

    def x_ticks(self) -> list[tuple[float, str]]:
        values = self.x.ticks()
        return list(zip(LEFT + self.x.share(values) * self.box[2], _labels(values), strict=True))

    def y_ticks(self) -> list[tuple[float, str]]:
        values = self.y.ticks()
        places = TOP + (1 - self.y.share(values)) * self.box[3]
        return list(zip(places, _labels(values), strict=True))

    def _path(self, pattern: str, x: ArrayLike, y: ArrayLike) -> str:
        """Coordinates are whole tenths of a pixel, which are quick to write."""
        points = np.column_stack([self.x.share(x), 1 - self.y.share(y)]) * self.box[2:] * 10
        numbers = points[np.isfinite(points).all(axis=1)].round().astype(int).ravel().tolist()
        return pattern * (len(numbers) // pattern.count("%")) % tuple(numbers)


def _labels(values: Array) -> list[str]:
    return [f"{value:.6g}".replace("-", "−") for value in values]
