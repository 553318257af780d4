"""Compiled table look-ups."""

import numpy as np

from mwsed.arrays import Array
from mwsed.compiled import inlined

ROWS_AT_ONCE = 4


@inlined
def bracket(nodes: Array, value: float) -> tuple[int, float]:
    """The node below `value`, and how far it is to the next (0 to 1). Ends are held."""
    low, span = 0, len(nodes) - 1
    while span > 1:
        half = span // 2
        low += half * (nodes[low + half] <= value)
        span -= half
    share = (value - nodes[low]) / (nodes[low + 1] - nodes[low])
    return low, min(max(share, 0.0), 1.0)


@inlined
def mix_rows(table: Array, rows: Array, weights: Array, count: int, out: Array) -> None:
    """out = Σ weights[i] × table[rows[i]] for i < count. Both lists need room for padding."""
    for index in range(count, count + ROWS_AT_ONCE):
        rows[index] = rows[0]
        weights[index] = 0
    for first in range(0, count, ROWS_AT_ONCE):
        a, b = table[rows[first]], table[rows[first + 1]]
        c, d = table[rows[first + 2]], table[rows[first + 3]]
        wa, wb, wc, wd = weights[first], weights[first + 1], weights[first + 2], weights[first + 3]
        for column in range(len(out)):
            so_far = out[column] if first else np.float32(0)
            out[column] = so_far + wa * a[column] + wb * b[column] + wc * c[column] + wd * d[column]
