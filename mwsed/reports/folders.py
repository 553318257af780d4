"""Making pages again from what a run left on disk."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from mwsed.batch.executors import completed
from mwsed.batch.folder import REPORT_NAME, SUMMARY_NAME, page_path
from mwsed.batch.journal import JOURNAL_NAME, open_journal
from mwsed.batch.progress import progress_bar
from mwsed.batch.run import Run, load_galaxy
from mwsed.errors import MwsedError
from mwsed.inference.result import Result
from mwsed.inference.result_file import load
from mwsed.milkyway.fit import MilkyWayFit
from mwsed.milkyway.prediction import Prediction
from mwsed.milkyway.sed import SED_NAME
from mwsed.reports.catalog import write_catalog_report
from mwsed.reports.galaxy import write_galaxy_report
from mwsed.reports.milky_way import write_milky_way_report, write_prediction_report

_PAGES_WORTH_WORKERS = 12  # fewer are drawn before a worker has started


def write_report(
    source: str | Path | Run | Result | MilkyWayFit | Prediction, out: str | Path | None = None
) -> Path:
    """Write the page of an output folder, a result file, or what a fit or prediction returned.

    `out` is the folder for the page. On disk, it defaults to the source's own.
    """
    if isinstance(source, Run):
        source = source.folder
    if isinstance(source, str | Path):
        return _write_from_disk(Path(source), None if out is None else Path(out))
    if out is None:
        raise MwsedError("The page has nowhere to go. Give a folder: write_report(source, folder).")
    if isinstance(source, MilkyWayFit):
        return write_milky_way_report(source, out)
    if isinstance(source, Prediction):
        return write_prediction_report(source, out)
    return write_galaxy_report(source, Path(out, REPORT_NAME))


def _write_from_disk(path: Path, out: Path | None) -> Path:
    if not path.exists():
        raise MwsedError(f"There is no file or folder {path}. Check the path.")
    if path.is_file():
        return write_galaxy_report(load(path), (out or path.parent) / f"{path.stem}.html")
    if _is_validation(path):
        raise MwsedError(
            f"The report in {path} comes from `mwsed validate`. "
            "Run that command again; it reuses the fits."
        )
    if (path / JOURNAL_NAME).exists():
        if out is not None and out.resolve() != path.resolve():
            raise MwsedError("A catalogue's page links to files in its folder. Leave out --out.")
        return write_catalog_report(path)
    if (path / SED_NAME).exists() and (path / SUMMARY_NAME).exists():
        return write_milky_way_report(MilkyWayFit.load(path), out or path)
    if Prediction.is_in(path):
        return write_prediction_report(Prediction.load(path), out or path)
    raise MwsedError(
        f"{path} holds no finished run of `mwsed fit`, `atlas`, `milky-way` or `predict`. "
        "Give such a folder, or one result file."
    )


def _is_validation(folder: Path) -> bool:
    """Such a folder is a catalogue run too, but its report.html must not be replaced by one's."""
    return any((folder / name).exists() for name in ("scores.ecsv", "coverage.ecsv"))


def write_galaxy_pages(
    folder: str | Path, ids: Sequence[str] | None = None, *, jobs: int | None = None
) -> list[Path]:
    """Write pages/ for these galaxies of a catalogue run, or all; report.html then links them."""
    folder = Path(folder)
    if ids is None:
        with open_journal(folder) as journal:
            ids = [entry.id for entry in journal if entry.file_size]
        if not ids:
            raise MwsedError(f"{folder} holds no samples. Fit again without --summary-only.")
    ids = list(dict.fromkeys([ids] if isinstance(ids, str) else map(str, ids)))
    workers = jobs or (None if len(ids) >= _PAGES_WORTH_WORKERS else 1)
    with progress_bar(len(ids), 0, len(ids) >= _PAGES_WORTH_WORKERS) as advance:
        for _, outcome in completed(partial(_write_galaxy_page, folder.resolve()), ids, workers):
            if isinstance(outcome, MwsedError):
                raise outcome
            advance()
    if not _is_validation(folder):
        write_catalog_report(folder)
    return [page_path(folder, id) for id in ids]


def _write_galaxy_page(folder: Path, id: str) -> Path:
    return write_galaxy_report(load_galaxy(folder, id), page_path(folder, id))
