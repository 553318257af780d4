"""A Prospector parameter file: Prospector-α on a galaxy of the Brown et al. 2014 atlas."""

from typing import Any

from mwsed.datasets.brown import read_atlas
from mwsed.prospector import script
from mwsed.prospector.noise import noise_for


def build_obs(objname: str = "NGC 0628", no_far_ir: bool = False, **run_params: Any) -> Any:
    (galaxy,) = read_atlas(objname)
    return script.obs_for(galaxy.photometry(far_ir=not no_far_ir), **run_params)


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
    parser.add_argument("--objname", default="NGC 0628", help="The galaxy.")
    parser.add_argument("--no_far_ir", action="store_true", help="Leave out Herschel.")
    script.run_script(parser, build_all, __file__)
