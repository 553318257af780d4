"""Model files (docs/model.md), and the models that have a name."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from mwsed.errors import MwsedError, did_you_mean
from mwsed.model.model import Model
from mwsed.model.priors import prior_from_dict

NAMED = {path.stem: path for path in sorted(Path(__file__).with_name("named").glob("*.toml"))}
SETTINGS = ("name", "sfh", "age_edges", "metallicity_spread")
MAX_BYTES = 1_000_000


def load_model(model: str | Path | Model = "alpha") -> Model:
    """A named model ("alpha", "alpha-plus", "alpha-wide"), or the one in a TOML file."""
    if isinstance(model, Model):
        return model
    path = NAMED.get(str(model).lower(), Path(model))
    if not path.is_file():
        raise MwsedError(
            f"There is no model {str(model)!r}.{did_you_mean(str(model), NAMED)} "
            f"Give {', '.join(NAMED)} or the path of a TOML file."
        )
    if path.stat().st_size > MAX_BYTES:
        raise MwsedError(f"{path} is over 1 MB, too large for a model. Check the path.")
    # Results must not pass a user's alpha.toml off as the paper's model.
    name = path.name if NAMED.get(path.stem.lower(), path) != path else path.stem
    try:
        return _parse(path.read_text(encoding="utf-8-sig"), name, path == NAMED["alpha"])
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise MwsedError(f"Cannot read {path}: {error}. Save it as TOML, in UTF-8.") from None
    except MwsedError as error:
        raise MwsedError(f"{path}: {error}") from None


@lru_cache(maxsize=16)
def _parse(text: str, name: str, is_alpha: bool) -> Model:
    stated = tomllib.loads(text)
    if not stated:
        raise MwsedError("It states nothing. Add what is to differ from alpha, or name alpha.")
    if "sfh" in stated:
        stated["sfh"] = str(stated["sfh"]).lower()
    known = ("base", *SETTINGS, "priors")
    for key in stated.keys() - known:
        raise MwsedError(
            f"Unknown key {key!r}.{did_you_mean(key, known)} The keys are {', '.join(known)}; "
            "parameters go under [priors]."
        )
    priors, base = stated.pop("priors", {}), str(stated.pop("base", "alpha")).lower()
    if not isinstance(priors, dict):
        raise MwsedError("priors must be a table. Start it with the line [priors].")
    for key in priors.keys() & known:
        raise MwsedError(f"{key} is no parameter. Move it above the line [priors].")
    if base not in NAMED:
        raise MwsedError(f"Unknown base {base!r}. Choose from {', '.join(NAMED)}.")
    name = str(stated.pop("name", name))
    if is_alpha:
        scalars = {key: prior for key, prior in priors.items() if key != "sfr_fraction"}
        start = model_from_dict({"name": name, **stated, "priors": scalars})
    else:
        start = load_model(base)
    # TOML has no None. Parts go first, since the new settings may not suit them.
    left_out = {key: None for key, prior in priors.items() if prior is False}
    changed = {key: prior for key, prior in priors.items() if prior is not False}
    return start.with_priors(**left_out).replace(**stated).with_priors(**changed).replace(name=name)


def model_to_dict(model: Model) -> dict[str, Any]:
    """The whole model as plain data, which needs no base."""
    priors = {name: prior.to_dict() for name, prior in model.priors.items()}
    return {**{key: getattr(model, key) for key in SETTINGS}, "priors": priors}


def model_from_dict(stated: dict[str, Any]) -> Model:
    priors = {name: prior_from_dict(prior) for name, prior in stated["priors"].items()}
    return Model(priors=priors, **{key: stated[key] for key in stated.keys() - {"priors"}})
