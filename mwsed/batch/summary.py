"""summary.ecsv: one row a galaxy, with units and descriptions."""

import csv
import math
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from astropy.table import Column, Table

from mwsed import __version__
from mwsed.files import atomic_path
from mwsed.model.parameters import describe

FORMAT_VERSION = 1
# name: type, unit, description. Every summary has these.
_FIRST_COLUMNS: dict[str, tuple[type, str | None, str]] = {
    "id": (str, None, "the galaxy's id"),
    "status": (str, None, "converged, unconverged or failed"),
    "message": (str, None, "why it did not converge, and other warnings"),
    "n_bands": (int, None, "bands fitted, upper limits included"),
    "chi2": (float, None, "chi-square of the best fit"),
    "ess_min": (float, None, "least effective sample size of a free parameter"),
    "rhat_max": (float, None, "largest R-hat between independent ensembles"),
    "seconds": (float, "s", "time to fit"),
}
_OTHER_COLUMNS = {
    "log_evidence": "natural logarithm of the evidence",
    "log_evidence_err": "1-sigma error of log_evidence",
}
_PERCENTILES = {"p16": "16th percentile", "p50": "median", "p84": "84th percentile"}


def failed_row(id: str, message: str, n_bands: int = 0) -> dict[str, Any]:
    return {"id": id, "status": "failed", "message": " ".join(message.split()), "n_bands": n_bands}


def write_summary(
    rows: Iterable[Mapping[str, Any]], path: Path, meta: Mapping[str, Any] | None = None
) -> Path:
    """Write rows of `Result.summary_row()` or `failed_row()`, holding one at a time."""
    rows = iter(rows)
    first = []
    for row in rows:  # only a fitted galaxy's row has every column
        first.append(row)
        if row["status"] != "failed":
            break
    names = list(dict.fromkeys(chain(_FIRST_COLUMNS, *first[-1:])))
    header = Table([_empty_column(name) for name in names])
    header.meta = {"mwsed_format": FORMAT_VERSION, "mwsed_version": __version__, **(meta or {})}
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        header.write(file, format="ascii.ecsv")
        # All text is quoted, or an id that starts with # would be read back as a comment.
        writer = csv.writer(file, delimiter=" ", quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        for row in chain(first, rows):
            writer.writerow(_plain(row.get(name)) for name in names)
    return path


def _plain(value: Any) -> Any:
    return math.nan if value is None else value.item() if hasattr(value, "item") else value


def _empty_column(name: str) -> Column:
    quantity_name, _, suffix = name.rpartition("_")
    if suffix in _PERCENTILES:
        quantity = describe(quantity_name)
        description = f"{quantity.description}: {_PERCENTILES[suffix]}"
        return Column([], name, float, unit=quantity.unit or None, description=description)
    kind, unit, description = _FIRST_COLUMNS.get(name, (float, None, _OTHER_COLUMNS.get(name, "")))
    return Column([], name, kind, unit=unit, description=description)
