"""Looking at a game or a state: as a page, as a GIF, or inline in a notebook."""

import html
import os
from dataclasses import dataclass, field
from typing import Any

from playout.microrts.arena.match import GameResult
from playout.microrts.engine.replay import Replay, Trace
from playout.microrts.engine.state import State
from playout.microrts.formats.contents import Content, content_of, suffix
from playout.microrts.formats.maps import TableLike, is_map_name, load_state, load_table, map_name
from playout.microrts.formats.models import ModelLike, load_model
from playout.microrts.formats.replays import read_game
from playout.moba.duels import MobaReplay
from playout.report.frames import moba_data, rts_data
from playout.report.pages import VIEWER_PAGE, viewer_page
from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike
from playout.runtime.outputs import FileKind, check_output, write_file

type ViewSource = GameResult | Replay | MobaReplay | State | PathLike

_NOTEBOOK_HEIGHT = 640


@dataclass(frozen=True)
class View:
    """A notebook shows it inline."""

    game: Any = field(repr=False)
    data: dict[str, Any] = field(repr=False)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a page that needs nothing else (.html), or an animation (.gif).

        Raises:
            InputError: Another kind of file is there, and `force` is not given.
        """
        kind = view_kind(path)
        check_output(path, kind, force=force)
        if kind is VIEWER_PAGE:
            data = viewer_page(self.data).encode(errors="replace")
        else:
            from playout.report.animation import animate

            data = animate(self.game, self.data)
        write_file(path, data, kind, force=force)

    def _repr_html_(self) -> str:
        size = f'width="100%" height="{_NOTEBOOK_HEIGHT}" style="border: 0"'
        page = html.escape(viewer_page(self.data))
        return f'<iframe sandbox="allow-scripts" {size} srcdoc="{page}"></iframe>'


def view_kind(path: PathLike) -> FileKind:
    """What a view saved under this name is."""
    if suffix(path) in (".html", ".htm"):
        return VIEWER_PAGE
    if suffix(path) != ".gif":
        raise InputError(f"{path}: a view is saved as .html or .gif")
    from playout.report.animation import ANIMATION  # Pillow is slow to import

    return ANIMATION


def view(source: ViewSource, model: ModelLike | None = None, table: TableLike = 1) -> View:
    """Look at a game or a state.

    Args:
        source: A game's result, a replay, a state, a file, or a map's name.
        model: With one, a unit's details show its probabilities beside the order that the unit got.
        table: The unit types of a map file, or of a trace that has no table of its own.

    Returns:
        A view, which a notebook shows inline, and whose `save` writes .html or .gif.

    Raises:
        InputError: The source cannot be read, or the model does not fit it.
    """
    model = None if model is None else load_model(model)
    if not isinstance(source, str | os.PathLike):
        return _view(source.replay if isinstance(source, GameResult) else source, model, "microRTS")
    title = map_name(source)
    table = load_table(table)
    with blame(source):
        if not is_map_name(source) and content_of(source) == Content.GAME:
            return _view(read_game(source, table), model, title)
    return _view(load_state(source, table), model, title)


def _view(game: Any, model: ModelLike | None, title: str) -> View:
    if isinstance(game, MobaReplay):
        if model is not None:
            raise InputError("action models are for microRTS, not the MOBA")
        return View(game, moba_data(game, "MOBA"))
    if not isinstance(game, Replay | Trace | State):
        raise InputError(f"there is no view of {game!r}")
    return View(game, rts_data(game, model, getattr(game, "map", None) or title))
