"""The maps, models and plans that come with the package."""

from pathlib import Path


def bundled_files(folder: str) -> dict[str, Path]:
    """The files that come with the package, by name."""
    return {
        path.stem: path for path in sorted((Path(__file__).parent / "bundled" / folder).glob("*"))
    }
