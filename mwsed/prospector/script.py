"""What the parameter files share: the source, the model, the options, and the run itself."""

import argparse
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from prospect.fitting import fit_model
from prospect.sources import FastStepBasis

from mwsed.errors import MwsedError
from mwsed.files import atomic_path, refuse_existing
from mwsed.grids.fsps import check_fsps
from mwsed.inference.settings import FitSettings
from mwsed.photometry.photometry import Photometry
from mwsed.prospector.fitting import lnprobfn, write_result
from mwsed.prospector.model import ProspectorModel
from mwsed.prospector.noise import with_error_floor
from mwsed.prospector.obs import obs_from_photometry
from mwsed.prospector.source import GridSource

ERROR_FLOOR = FitSettings().error_floor
CHAIN_LENGTH = 50  # autocorrelation times: emcee's own rule
SOURCES = ("mwsed", "fsps")


def obs_for(photometry: Photometry, error_floor: float = ERROR_FLOOR, **_: Any) -> dict[str, Any]:
    FitSettings(error_floor=error_floor).check()
    return obs_from_photometry(with_error_floor(photometry, error_floor))


# Prospector hands run_params to functions that take `model` and `sps`: hence these two names.
def model_for(
    obs: Mapping[str, Any], model_name: str = "alpha", cosmology: Any = None, **_: Any
) -> ProspectorModel:
    place = {key: obs[key] for key in ("redshift", "distance_mpc")}
    return ProspectorModel(model_name, cosmology=cosmology, **place)


def source_for(source: str = "mwsed", grid: str | None = None, **_: Any) -> Any:
    if source not in SOURCES:
        raise MwsedError(f"Unknown source {source!r}. Choose {' or '.join(SOURCES)}.")
    if source == "mwsed":
        return GridSource(grid or "bc03")
    if grid is not None:
        raise MwsedError("--source fsps calls FSPS itself and takes no grid. Leave out --grid.")
    check_fsps()
    return FastStepBasis(zcontinuous=1)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Prospector's options for Powell and emcee, and those of mwsed's model."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--outfile", default="prospector", help="The result goes to OUTFILE_result.h5.")
    add("--model", dest="model_name", default="alpha", help="A named model or a TOML file.")
    add("--source", choices=SOURCES, default="mwsed", help="fsps is stock FastStepBasis.")
    add("--grid", help="For --source mwsed: bc03 (if not given), fsps, or a grid file.")
    add("--cosmology", default="WMAP9", help="One of astropy's.")
    add("--error_floor", type=float, default=ERROR_FLOOR, help="The least error, over the flux.")
    add("--seed", type=int, default=0, help="The same seed gives the same result.")
    add("--nmin", type=int, default=4, help="Powell's starting points.")
    add("--optimize", action="store_true", help="Run Powell. With neither this nor --emcee: both.")
    add("--emcee", action="store_true", help="Run emcee.")
    # Few walkers and many steps: Prospector's moves take some 700 steps to forget a position.
    add("--nwalkers", type=int, default=48, help="emcee's walkers.")
    add("--nburn", type=int, nargs="+", default=[512, 1024, 2048], help="Steps in each burn-in.")
    add("--niter", type=int, default=16384, help="Steps that are kept.")
    return parser


def run_script(parser: argparse.ArgumentParser, build_all: Callable[..., Any], file: str) -> None:
    run_params = vars(parser.parse_args()) | {"param_file": file}
    if not (run_params["optimize"] or run_params["emcee"]):
        run_params |= {"optimize": True, "emcee": True}
    try:
        print(f"Written to {run(build_all, run_params)}")
    except MwsedError as error:
        sys.exit(f"{parser.prog}: error: {error}")


def run(build_all: Callable[..., Any], run_params: dict[str, Any]) -> Path:
    path = Path(f"{run_params['outfile']}_result.h5")
    refuse_existing(path)
    built = obs, model, sps, noise = build_all(**run_params)
    _check_sampling(model.ndim, run_params)
    _check_writable(path)
    print(f"Fitting {obs['id']} with {model.definition.name}: {', '.join(obs['filternames'])}")
    np.random.seed(run_params["seed"])  # noqa: NPY002 (Prospector draws from the global state)
    output = fit_model(
        obs, model, sps, noise, lnprobfn, dynesty=False, min_method="powell", **run_params
    )
    write_result(path, run_params, built, output)
    if (sampler := output["sampling"][0]) is not None and not _is_long_enough(sampler):
        print(
            f"Not converged: the chain is under {CHAIN_LENGTH} autocorrelation times long. "
            "Raise --niter, or use `mwsed fit`, which runs until it has converged.",
            file=sys.stderr,
        )
    return path


def _is_long_enough(sampler: Any) -> bool:
    with np.errstate(invalid="ignore"):  # a walker that never moved gives NaN
        return bool(np.all(sampler.iteration >= CHAIN_LENGTH * sampler.get_autocorr_time(tol=0)))


def _check_sampling(dimensions: int, run_params: Mapping[str, Any]) -> None:
    least = {"seed": 0, "nmin": 1, "nwalkers": 2 * dimensions, "nburn": 1, "niter": 2}
    for name, limit in least.items():
        if np.min(run_params[name]) < limit:
            raise MwsedError(f"--{name} is too small. Give at least {limit}.")


def _check_writable(path: Path) -> None:
    """Before a fit that may take hours."""
    with atomic_path(path) as scratch:
        scratch.touch()
    path.unlink()
