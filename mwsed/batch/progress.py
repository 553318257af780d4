"""The progress bar, which becomes a line a minute in a log file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

_SECONDS_A_REFRESH = 0.1
_SECONDS_A_LOG_LINE = 60


@contextmanager
def progress_bar(total: int, done: int, shown: bool) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each galaxy."""
    console = Console(stderr=True, quiet=not shown)
    live = shown and (console.is_terminal or console.is_jupyter)
    columns = "Fitting", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    # No thread to refresh it, which would keep the workers from being forked.
    bar = Progress(
        *columns, console=console, transient=True, auto_refresh=False, speed_estimate_period=300
    )
    bar.add_task("", total=total, completed=done)
    task, logged = bar.tasks[0], time.monotonic()

    def advance() -> None:
        nonlocal logged
        bar.advance(task.id)
        if time.monotonic() - logged < (_SECONDS_A_REFRESH if live else _SECONDS_A_LOG_LINE):
            return
        logged = time.monotonic()
        if live:
            bar.refresh()
        else:
            left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
            console.out(f"{task.completed:,.0f} of {total:,} galaxies{left}")

    if live:
        with bar:
            yield advance
    else:
        yield advance
