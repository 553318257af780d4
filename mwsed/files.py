"""Where mwsed keeps things, and how it writes without leaving half a file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from mwsed.errors import MwsedError

if TYPE_CHECKING:
    from astropy.table import Table

PARTIAL_SUFFIX = ".partial"


def cache_folder() -> Path:
    """The folder of built grids and compiled code."""
    return Path(os.environ.get("MWSED_CACHE") or user_cache_path("mwsed"))


def data_folder() -> Path:
    """The folder of downloaded data sets."""
    return Path(os.environ.get("MWSED_DATA") or user_cache_path("mwsed") / "data")


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise MwsedError(f"{path} exists already. Choose another name, or ask to overwrite it.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces `path` once it is whole and on disk."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space or choose another folder, then run again."
        ) from error


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def write_ecsv(table: "Table", path: Path) -> None:
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        table.write(file, format="ascii.ecsv")


class WriteError(MwsedError):
    """The disk refused a file."""
