"""How mwsed uses numba: two decorators, and a cache that no edit or upgrade leaves stale."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba

from mwsed.files import cache_folder

Function = TypeVar("Function", bound=Callable[..., object])

# Every fast-math freedom but those about infinities, which mark impossible parameters.
_ARITHMETIC = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


@cache
def code_cache() -> Path:
    """Named for all compiled source, since numba notices no change in a callee's file."""
    package = Path(__file__).parent
    digest = hashlib.sha256(f"{package}{numba.__version__}".encode())
    for path in sorted([*package.glob("model/*.py"), *package.glob("inference/*.py")]):
        source = path.read_bytes()
        if b"mwsed.compiled" in source or path.name == "parameters.py":
            digest.update(source)
    return cache_folder() / "compiled" / digest.hexdigest()[:16]


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # numba reads the setting here, once for each function; other packages keep theirs.
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(
        Path(users_folder, code_cache().name) if users_folder else code_cache()
    )
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, **_ARITHMETIC))
    finally:
        numba.config.CACHE_DIR = users_folder


def inlined(function: Function) -> Function:
    """Compile a function into its compiled callers.

    It may not allocate, which spares the counting of references to every array it touches.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, _nrt=False, **options, **_ARITHMETIC))
