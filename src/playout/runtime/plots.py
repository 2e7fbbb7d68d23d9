"""Plots, as PNG files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playout.runtime.files import PathLike
from playout.runtime.outputs import FileKind, write_file

_DOTS_PER_INCH = 110
_HEIGHT_INCHES = 3.4
_SOFTWARE = "playout"


def _is_plot(path: Path) -> bool:
    """Version 0.1 left Matplotlib's name in its plots, which are known by their size instead."""
    from PIL.PngImagePlugin import PngImageFile  # slow to import

    try:
        with PngImageFile(path) as image:
            software = image.info.get("Software", "")
            size = image.height, round(image.info.get("dpi", [0])[0])
    except SyntaxError, ValueError:  # as Pillow reports other formats
        return False
    is_our_size = size == (round(_HEIGHT_INCHES * _DOTS_PER_INCH), _DOTS_PER_INCH)
    return software == _SOFTWARE or (software.startswith("Matplotlib") and is_our_size)


PLOT = FileKind("a plot that playout made", _is_plot)


@contextmanager
def plot(path: PathLike, panels: int, width: float = 4.2, *, force: bool = False) -> Iterator[Any]:
    """A row of Matplotlib axes, saved when the block ends. It needs no display."""
    from matplotlib.figure import Figure  # slow to import

    figure = Figure((width * panels, _HEIGHT_INCHES), layout="constrained")
    yield figure.subplots(1, panels, squeeze=False)[0]
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": _SOFTWARE})
    write_file(path, image.getvalue(), PLOT, force=force)
