"""The output folder: the names of its files, and its lock."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from mwsed.errors import MwsedError
from mwsed.files import PARTIAL_SUFFIX, WriteError

SUMMARY_NAME = "summary.ecsv"
REPORT_NAME = "report.html"
RESULTS_FOLDER = "results"
PAGES_FOLDER = "pages"
_HASH_DIGITS = 12


def file_stem(id: str) -> str:
    """A name that is safe on any file system, and differs between any two ids."""
    readable = re.sub(r"[^A-Za-z0-9+-]+", "_", id).strip("_+-")[:60] or "galaxy"
    return f"{readable}-{hashlib.sha256(id.encode()).hexdigest()[:_HASH_DIGITS]}"


def result_path(folder: Path, id: str) -> Path:
    return folder / RESULTS_FOLDER / f"{file_stem(id)}.h5"


def page_path(folder: Path, id: str) -> Path:
    return folder / PAGES_FOLDER / f"{file_stem(id)}.html"


def earlier_output(folder: Path) -> Iterator[Path]:
    """The files that a run writes, and nothing else of the user's."""
    yield from filter(Path.exists, (folder / SUMMARY_NAME, folder / REPORT_NAME))
    stem = f"*-{'[0-9a-f]' * _HASH_DIGITS}"
    yield from (folder / RESULTS_FOLDER).glob(f"{stem}.h5")
    yield from (folder / PAGES_FOLDER).glob(f"{stem}.html")


def discard(folder: Path, ids: list[str]) -> None:
    """Remove these galaxies' files, and the summary and report that mention them."""
    for name in (SUMMARY_NAME, REPORT_NAME):
        (folder / name).unlink(missing_ok=True)
    for id in ids:
        result_path(folder, id).unlink(missing_ok=True)
        page_path(folder, id).unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and hold it against other runs. The lock ends with the process."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # An open transaction is a lock that works on every platform, and on NFS.
            lock = stack.enter_context(closing(sqlite3.connect(folder / ".lock", timeout=0)))
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise MwsedError(
                    f"Another run is using {folder}. Wait for it, or choose another folder."
                ) from error
            raise WriteError(f"Cannot write in {folder}: {error}. Choose another one.") from error
        for place in (folder, folder / RESULTS_FOLDER):
            for left_by_a_kill in place.glob(f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"):
                left_by_a_kill.unlink()
        yield
