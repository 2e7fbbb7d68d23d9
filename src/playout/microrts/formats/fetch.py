"""Getting microRTS's own maps and bots, which playout does not ship."""

from pathlib import Path

from playout.microrts.formats.archive import fetch as fetch_archive
from playout.microrts.formats.map_sources import name_checkout
from playout.runtime.files import PathLike


def fetch(archive: PathLike | None = None, *, maps: PathLike | None = None) -> Path:
    """Unpack MicroRTS-Py's maps and Java bots into the cache, or name a source of more maps.

    With no arguments, one file is downloaded from the package index that pip or uv is set to use.
    Its hash is checked, and nothing in it is run.

    Args:
        archive: gym-microrts-0.6.0.tar.gz, to unpack in place of a download.
        maps: A checkout of microRTS, whose maps then load by name, and by paths such as
            "maps/barricades24x24.xml". It is remembered. Nothing is downloaded.

    Returns:
        The archive's folder in the cache or, with `maps` alone, the checkout's folder of maps.

    Raises:
        InputError: The archive cannot be had or has another hash, or `maps` holds no maps.
    """
    if maps is not None:
        folder = name_checkout(maps)
        if archive is None:
            return folder
    return fetch_archive(archive)
