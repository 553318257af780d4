"""The grid file (docs/formats.md)."""

from pathlib import Path

import h5py

from mwsed.files import write_bytes
from mwsed.grids.grid import Grid
from mwsed.hdf5 import file_image, open_file, read_json, write_json

FORMAT_VERSION = 1


def save_grid(grid: Grid, path: Path) -> None:
    def fill(file: h5py.File) -> None:
        write_json(
            file,
            name=grid.name,
            description=grid.description,
            citations=grid.citations,
            provenance=grid.provenance,
        )
        for name, array in grid.arrays().items():
            chunks = (1, *array.shape[1:]) if array.ndim > 2 else array.shape
            file.create_dataset(
                name, data=array, chunks=chunks, shuffle=True, compression="gzip", fletcher32=True
            )

    write_bytes(path, file_image("grid", FORMAT_VERSION, fill))


def read_grid(path: Path) -> Grid:
    with open_file(path, "grid", FORMAT_VERSION, "Build it with `mwsed grid build`.") as file:
        return Grid(
            name=read_json(file, "name"),
            description=read_json(file, "description"),
            citations=tuple(read_json(file, "citations")),
            provenance=read_json(file, "provenance"),
            **{name: dataset[()] for name, dataset in file.items()},
        )
