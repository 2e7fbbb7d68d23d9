"""Looking at a game or a state: as a page, as a GIF, or inline in a notebook."""

import html
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playout.arena.match import GameResult
from playout.formats.convert import content_of_file
from playout.formats.documents import Content, suffix
from playout.formats.files import PathLike, locate, write_bytes
from playout.formats.maps import BUNDLED_MAPS, TableLike, load_state
from playout.formats.models import ModelLike, load_model
from playout.formats.replays import read_game
from playout.moba.duels import MobaReplay
from playout.report.frames import moba_data, rts_data
from playout.report.pages import viewer_page
from playout.rts.replay import Replay, Trace
from playout.rts.state import State
from playout.runtime.errors import InputError, blame

_NOTEBOOK_HEIGHT = 640


@dataclass(frozen=True)
class View:
    """A notebook shows it inline."""

    data: dict[str, Any] = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write a page that needs nothing else (.html), or an animation (.gif)."""
        if suffix(path) == ".gif":
            from playout.report.animation import animate  # Pillow is slow to import

            write_bytes(path, animate(self.data))
        elif suffix(path) in (".html", ".htm"):
            write_bytes(path, viewer_page(self.data).encode(errors="replace"))
        else:
            raise InputError(f"{path}: a view is saved as .html or .gif")

    def _repr_html_(self) -> str:
        size = f'width="100%" height="{_NOTEBOOK_HEIGHT}" style="border: 0"'
        page = html.escape(viewer_page(self.data))
        return f'<iframe sandbox="allow-scripts" {size} srcdoc="{page}"></iframe>'


def view(source: Any, model: ModelLike | None = None, table: TableLike = 1) -> View:
    """A view of a game's result, a replay, a state, or a file or bundled map.

    With a `model`, a unit's details show the model's probabilities beside the order that it got.
    `table` gives a map file's unit types.
    """
    model = None if model is None else load_model(model)
    if not isinstance(source, str | os.PathLike):
        return _view(source.replay if isinstance(source, GameResult) else source, model, None)
    path = locate("map", source, BUNDLED_MAPS)
    with blame(path):
        if content_of_file(path) == Content.GAME:
            return _view(read_game(path), model, path)
    return _view(load_state(path, table), model, path)


def _view(game: Any, model: ModelLike | None, path: Path | None) -> View:
    if isinstance(game, MobaReplay):
        if model is not None:
            raise InputError("action models are for microRTS, not the MOBA")
        return View(moba_data(game, "MOBA"))
    if not isinstance(game, Replay | Trace | State):
        raise InputError(f"there is no view of {game!r}")
    return View(
        rts_data(game, model, getattr(game, "map", None) or (path.stem if path else "microRTS"))
    )
