"""The metallicity distribution (Leja et al. 2017, §3.1.2)."""

from mwsed.arrays import Array
from mwsed.compiled import inlined
from mwsed.model.interpolation import bracket


@inlined
def triangular_weights(nodes: Array, logzsol: float, spread: float, weights: Array) -> None:
    """Weights ¼, ½, ¼ at logzsol and ± spread, each shared linearly between two nodes."""
    for node in range(len(nodes)):
        weights[node] = 0
    for step in range(-1, 2):
        node, share = bracket(nodes, logzsol + step * spread)
        weight = 0.5 if step == 0 else 0.25
        weights[node] += weight * (1 - share)
        weights[node + 1] += weight * share
