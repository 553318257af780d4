"""A Prospector parameter file: Prospector-α on the Milky Way's SED (Fielder et al. 2021)."""

from pathlib import Path
from typing import Any

from mwsed.milkyway.published import published_sed
from mwsed.milkyway.sed import SED
from mwsed.prospector import script
from mwsed.prospector.noise import noise_for


def build_obs(sed: str | None = None, **run_params: Any) -> Any:
    """The errors are correlated magnitudes, so a fit needs `build_noise` too."""
    galaxy = published_sed() if sed is None else SED.read(Path(sed))
    return script.obs_for(galaxy.photometry(), **run_params)


def build_model(**run_params: Any) -> Any:
    return script.model_for(build_obs(**run_params), **run_params)


def build_sps(**run_params: Any) -> Any:
    return script.source_for(**run_params)


def build_noise(**run_params: Any) -> Any:
    return noise_for(build_obs(**run_params))


def build_all(**run_params: Any) -> tuple[Any, ...]:
    return tuple(build(**run_params) for build in (build_obs, build_model, build_sps, build_noise))


if __name__ == "__main__":
    parser = script.argument_parser(__doc__)
    parser.add_argument("--sed", help="A sed.ecsv of `mwsed predict`, not the published SED.")
    script.run_script(parser, build_all, __file__)
