"""The record of a run: its settings and each finished galaxy, in SQLite (docs/catalogs.md).

SQLite's transactions are what lets a run be killed at any moment.
"""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mwsed.errors import MwsedError
from mwsed.files import WriteError

JOURNAL_NAME = "journal.sqlite"
FORMAT_VERSION = 1
_SECONDS_A_COMMIT = 0.5  # the most work that a kill can lose, besides what was running


@dataclass(frozen=True)
class Entry:
    """One galaxy's outcome."""

    row: dict[str, Any]  # of the summary
    fingerprint: str = ""  # of its photometry
    # band: [effective wavelength in Å, (data − best fit) / σ, data / best fit]
    residuals: dict[str, list[float]] = field(default_factory=dict)
    file_size: int = 0  # of its result file, if one was kept

    @property
    def id(self) -> str:
        return self.row["id"]

    @property
    def flagged(self) -> bool:
        """Converged, but with a warning such as a poor χ²."""
        return self.row["status"] == "converged" and bool(self.row["message"])

    @property
    def failed(self) -> bool:
        return self.row["status"] == "failed"


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._committed = 0.0

    def settings(self) -> dict[str, Any] | None:
        stored = self._database.execute("SELECT json FROM settings").fetchone()
        return stored and json.loads(stored[0])

    def start_over(self, settings: dict[str, Any]) -> None:
        self._database.execute("DELETE FROM galaxies")
        self._database.execute("DELETE FROM settings")
        self._database.execute("INSERT INTO settings VALUES (?)", [json.dumps(settings)])
        self._database.commit()

    def __iter__(self) -> Iterator[Entry]:
        for (stored,) in self._database.execute("SELECT json FROM galaxies ORDER BY id"):
            yield Entry(**json.loads(stored))

    def get(self, id: str) -> Entry | None:
        stored = self._database.execute("SELECT json FROM galaxies WHERE id = ?", [id]).fetchone()
        return stored and Entry(**json.loads(stored[0]))

    def add(self, entry: Entry) -> None:
        stored = json.dumps(asdict(entry), default=lambda number: number.item())
        self._database.execute("REPLACE INTO galaxies VALUES (?, ?)", [entry.id, stored])
        if time.monotonic() - self._committed > _SECONDS_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        self._database.commit()
        self._committed = time.monotonic()

    def remove(self, ids: list[str]) -> None:
        self._database.executemany("DELETE FROM galaxies WHERE id = ?", ([id] for id in ids))
        self._database.commit()


@contextmanager
def open_journal(folder: Path, *, create: bool = False) -> Iterator[Journal]:
    path = folder / JOURNAL_NAME
    if not create and not path.is_file():
        raise MwsedError(f"{folder} holds no run of `mwsed fit` or `mwsed atlas`. Check the path.")
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise MwsedError(f"{path} was written by a newer mwsed. Upgrade mwsed to open it.")
            if version == 0:
                database.executescript(
                    "BEGIN; CREATE TABLE settings (json TEXT);"
                    "CREATE TABLE galaxies (id TEXT PRIMARY KEY, json TEXT);"
                    f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
                )
            try:
                yield Journal(database)
            finally:
                database.commit()  # also after Ctrl-C: every entry is whole
    except sqlite3.OperationalError as error:
        raise WriteError(
            f"Cannot write {path}: {error}. "
            "Free some space or choose another folder, then run again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise MwsedError(f"{path} is damaged. Delete it, and run with --overwrite.") from error
