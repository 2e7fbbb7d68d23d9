"""Plots, as PNG files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playout.formats.files import PathLike, write_bytes

_DOTS_PER_INCH = 110


@contextmanager
def plot(path: PathLike, panels: int, width: float = 4.2) -> Iterator[Any]:
    """A row of Matplotlib axes, saved when the block ends. It needs no display."""
    from matplotlib.figure import Figure  # slow to import

    figure = Figure((width * panels, 3.4), layout="constrained")
    yield figure.subplots(1, panels, squeeze=False)[0]
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_PER_INCH)
    write_bytes(path, image.getvalue())
