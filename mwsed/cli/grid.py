"""`mwsed grid build` and `mwsed grid list`."""

from pathlib import Path
from typing import Annotated

import typer

from mwsed.cli.app import app, command_group

grid = command_group("Build and list grids of stellar populations.")
app.add_typer(grid, name="grid")


@grid.command()
def build(
    imf: Annotated[
        str, typer.Option(metavar="chabrier|kroupa|salpeter", help="The initial mass function.")
    ] = "chabrier",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also put a copy here, for machines without FSPS."),
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Build even if the cache holds this grid.")
    ] = False,
) -> None:
    """Build a grid from your python-fsps and SPS_HOME."""
    from mwsed.grids.fsps import build_fsps_grid, export_grid
    from mwsed.grids.grid_file import read_grid

    path = build_fsps_grid(imf, rebuild=rebuild)
    if out is not None:
        path = export_grid(path, out)
    print(f"{read_grid(path).description}\nWritten to {path}")
    print(f"Fit with --grid {'fsps' if imf == 'chabrier' and out is None else 'and that path'}.")


@grid.command("list")
def list_grids() -> None:
    """List the default grid and those built from FSPS, with the value that --grid takes."""
    from mwsed.grids.fsps import built_grids
    from mwsed.grids.select import load_grid

    for selector, description in {"bc03": load_grid("bc03").description, **built_grids()}.items():
        print(f"{selector}\n    {description}")
