"""Training catalogues by name or by file."""

from collections.abc import Sequence
from pathlib import Path

from mwsed.datasets import dustpedia, fielder, lcs
from mwsed.errors import MwsedError, did_you_mean
from mwsed.milkyway.training import TrainingSet, sed_band
from mwsed.milkyway.user_table import TableConventions, read_training_table

CATALOGS = {
    "dustpedia": (dustpedia.dustpedia_training_table, dustpedia.CREDIT),
    "lcs": (lcs.lcs_training_table, lcs.CREDIT),
    "fielder2021": (fielder.fielder_training_table, fielder.CREDIT),
}


def load_training(
    catalog: str | Path,
    *,
    features: Sequence[str] = (),
    bands: Sequence[str] = (),
    conventions: TableConventions | None = None,
) -> TrainingSet:
    """A named catalogue or the user's table, with these features and bands or else all it has."""
    conventions = conventions or TableConventions()
    bands = [sed_band(band) for band in bands]
    if isinstance(catalog, str) and catalog.lower() in CATALOGS:
        if conventions != TableConventions():
            raise MwsedError(f"The H0, IMF and unit of {catalog} are known. Leave them out.")
        name = catalog.lower()
        reader, credit = CATALOGS[name]
        table = reader()
    elif Path(catalog).exists():
        name, credit = Path(catalog).name, ""
        table = read_training_table(catalog, conventions, bands)
    else:
        raise MwsedError(
            f"{str(catalog)!r} is no file and no catalogue.{did_you_mean(str(catalog), CATALOGS)} "
            f"Give a path or one of {', '.join(CATALOGS)}."
        )
    return TrainingSet.from_table(table, name=name, credit=credit, features=features, bands=bands)
