"""Any file that playout reads, written in another of its formats."""

from playout.microrts.engine.replay import Trace
from playout.microrts.formats.contents import Content, content_of, suffix
from playout.microrts.formats.documents import DOCUMENT_KINDS
from playout.microrts.formats.maps import (
    TABLE_NAMES,
    TEXT_SUFFIXES,
    TableLike,
    is_generated,
    load_state,
    load_table,
    locate_map,
    save_map,
    save_state,
    save_table,
)
from playout.microrts.formats.models import BUNDLED_MODELS, MODEL, load_model, save_model
from playout.microrts.formats.replays import RECORDED_GAME, load_replay, read_game, save_replay
from playout.microrts.formats.traces import TRACE_SUFFIXES, encode_trace
from playout.runtime.errors import InputError, blame, find_name
from playout.runtime.files import PathLike
from playout.runtime.outputs import check_output, write_file

_KINDS = DOCUMENT_KINDS | {Content.GAME: RECORDED_GAME, Content.MODEL: MODEL}


def convert(
    source: PathLike, target: PathLike, table: TableLike = 1, *, force: bool = False
) -> Content:
    """Write `source` in the format of `target`'s suffix.

    Args:
        source: A map, state, unit table, recorded game or model, by its file or its name.
        target: The file to write.
        table: The unit types of a map, or of a trace that has no table of its own.
        force: Replace `target` even if it is an input, or another kind of file.

    Returns:
        What the source holds.

    Raises:
        InputError: `source` cannot be read, or `target` may not be written.
    """
    source, content = _identify(source)
    if content not in _KINDS:
        raise InputError(f"{source}: it holds a {content}")
    becomes_map = content == Content.STATE and suffix(target) in TEXT_SUFFIXES
    kind = _KINDS[Content.MAP if becomes_map else content]
    check_output(target, kind, inputs=[source, table], force=force)
    match content:
        case Content.MAP:
            save_map(load_state(source, table), target, force=force)
        case Content.STATE:
            save_state(load_state(source, table), target, force=force)
        case Content.TABLE:
            save_table(load_table(source), target, force=force)
        case Content.MODEL:
            save_model(load_model(source), target, force=force)
        case _:
            _convert_game(source, target, table, force)
    return content


def _identify(source: PathLike) -> tuple[PathLike, Content]:
    """The source, as a path wherever a file of the user's holds it, and its content."""
    if isinstance(source, str) and find_name(source, TABLE_NAMES):
        return source, Content.TABLE
    if isinstance(source, str) and (name := find_name(source, BUNDLED_MODELS)):
        return BUNDLED_MODELS[name], Content.MODEL
    if is_generated(source):
        return source, Content.MAP
    path = locate_map(source, [*TABLE_NAMES, *BUNDLED_MODELS])
    with blame(path):
        return path, content_of(path)


def _convert_game(source: PathLike, target: PathLike, table: TableLike, force: bool) -> None:
    """From trace to trace the boards are copied, so that one with random rules converts too."""
    rules = load_table(table)
    with blame(source):
        game = read_game(source, rules)
        copy = None
        if isinstance(game, Trace) and suffix(target) in TRACE_SUFFIXES:
            copy = encode_trace(game, suffix(target))
    if copy is None:
        save_replay(load_replay(source, rules), target, force=force)
    else:
        write_file(target, copy, RECORDED_GAME, force=force)
