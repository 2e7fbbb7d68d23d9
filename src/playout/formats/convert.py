"""Any file that playout reads, written in another of its formats."""

from pathlib import Path

from playout.formats.documents import JAVA_SUFFIXES, Content, content_of, suffix
from playout.formats.maps import (
    BUNDLED_MAPS,
    TABLE_NAMES,
    TableLike,
    is_map_name,
    load_state,
    load_table,
    save_map,
    save_state,
    save_table,
)
from playout.formats.moba_replays import MOBA_SUFFIX
from playout.formats.models import BUNDLED_MODELS, load_model, save_model
from playout.formats.replays import REPLAY_SUFFIX, load_replay, save_replay
from playout.formats.tensors import is_safetensors
from playout.formats.traces import TRACE_SUFFIXES, read_trace, write_trace
from playout.runtime.errors import InputError, blame, find_name
from playout.runtime.files import PathLike, locate


def convert(source: PathLike, target: PathLike, table: TableLike = 1) -> Content:
    """Write `source` in the format of `target`'s suffix. `table` gives a map's unit types."""
    if isinstance(source, str) and find_name(source, TABLE_NAMES):
        save_table(load_table(source), target)
        return Content.TABLE
    if is_map_name(source):
        save_map(load_state(source, table), target)
        return Content.MAP
    path = locate("name", source, BUNDLED_MAPS | BUNDLED_MODELS, TABLE_NAMES)
    with blame(path):
        content = content_of_file(path)
    match content:
        case Content.MAP:
            save_map(load_state(path, table), target)
        case Content.STATE:
            save_state(load_state(path, table), target)
        case Content.TABLE:
            save_table(load_table(path), target)
        case Content.MODEL:
            save_model(load_model(path), target)
        case Content.GAME if {suffix(path), suffix(target)} <= set(TRACE_SUFFIXES):
            with blame(path):  # boards are copied, so a trace with random rules converts too
                write_trace(read_trace(path), target)
        case Content.GAME:
            save_replay(load_replay(path), target)
        case _:
            raise InputError(f"{path}: it holds a {content}")
    return content


def content_of_file(path: Path) -> Content:
    if suffix(path) in (REPLAY_SUFFIX, MOBA_SUFFIX, ".zip"):
        return Content.GAME
    if suffix(path) in JAVA_SUFFIXES:
        return content_of(path)
    return Content.MODEL if is_safetensors(path) else Content.MAP
