"""microRTS's own maps: from a checkout that the user has named, or from the fetched archive."""

import json
from pathlib import Path, PurePath

import msgspec

from playout.microrts.formats import archive
from playout.microrts.formats.contents import Content
from playout.microrts.formats.documents import DOCUMENT_KINDS
from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, as_path, check_version, exists, read_json, validate
from playout.runtime.outputs import write_bytes

VERSION = 1
MAPS_FOLDER = "maps"
_FORMAT = "playout-map-source"
# Where the maps lie below a checkout of microRTS, one of MicroRTS-Py, and their own folder.
_PLACES = (MAPS_FOLDER, f"gym_microrts/microrts/{MAPS_FOLDER}", ".")
_NAME_A_CHECKOUT = "name a checkout of microRTS once with `playout fetch --maps FOLDER`"


class _Note(msgspec.Struct):
    version: int
    folder: str


def _note_file() -> Path:
    return archive.folder().with_name("map-source.json")


def name_checkout(checkout: PathLike) -> Path:
    """Take maps from a checkout from now on, in place of any earlier one. Returns their folder."""
    with blame(checkout):
        root = as_path(checkout).resolve(strict=True)
        places = [root / place for place in _PLACES]
        folder = next(filter(_holds_maps, places), None)
        if folder is None:
            raise InputError("it is not a checkout of microRTS, or a folder of its maps")
    note = {"format": _FORMAT, "version": VERSION, "folder": str(folder)}
    write_bytes(_note_file(), json.dumps(note).encode())
    return folder


def _holds_maps(folder: Path) -> bool:
    return any(map(DOCUMENT_KINDS[Content.MAP].matches, _files_in(folder)))


def _files_in(folder: Path) -> list[Path]:
    """Those that may be maps, the deepest last. microRTS has one level of subfolders."""
    found = [*sorted(folder.glob("*")), *sorted(folder.glob("[!.]*/*"))]
    return [
        path
        for path in found
        if path.suffix.lower() in (".xml", "") and path.name[0] != "." and path.is_file()
    ]


def _checkout() -> Path | None:
    if not exists(_note_file()):
        return None
    with blame(_note_file()):
        note = validate(read_json(_note_file()), _Note)
        check_version("map source", note.version, VERSION)
    return Path(note.folder)


def _folders() -> list[Path]:
    """The checkout comes first, since the user chose it."""
    return [each for each in (_checkout(), archive.folder() / MAPS_FOLDER) if each]


def source_maps() -> dict[str, Path]:
    """All the sources' maps by name. There are none before `fetch`."""
    return {path.stem: path for folder in reversed(_folders()) for path in _files_in(folder)}


def source_map(path: PathLike) -> Path | None:
    """The file for a path as microRTS spells it, such as "maps/8x8/noBases8x8.xml"."""
    parts = PurePath(path).parts
    if parts[:1] != (MAPS_FOLDER,):
        return None
    return next(filter(exists, (folder.joinpath(*parts[1:]) for folder in _folders())), None)


def advice() -> str:
    """How to get a map that the sources lack."""
    checkout = _checkout()
    if checkout is not None and checkout.is_dir():
        return f"microRTS's own maps were looked for in {checkout}"
    if checkout is not None:
        return f"the maps in {checkout} are gone; {_NAME_A_CHECKOUT}"
    if archive.is_fetched():
        return f"the fetched archive lacks some of microRTS's maps; for those, {_NAME_A_CHECKOUT}"
    return f"`playout fetch` brings most of microRTS's own maps; for all, {_NAME_A_CHECKOUT}"
