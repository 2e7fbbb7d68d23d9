"""What every experiment leaves in its folder."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from playout.report.pages import write_page
from playout.report.tables import Table, markdown
from playout.runtime.outputs import write_bytes

VERSION = 1
SCALES = ("smoke", "standard", "paper")


def save(
    folder: Path,
    title: str,
    summary: dict[str, Any],
    tables: list[Table],
    plots: Iterable[str] = (),
    links: Iterable[tuple[str, str]] = (),
) -> None:
    """`plots` and `links` name files that are in the folder already."""
    stamped = {"format": "playout-experiment", "version": VERSION, **summary}
    write_bytes(folder / "summary.json", json.dumps(stamped, indent=1).encode())
    write_bytes(folder / "tables.md", "\n".join(map(markdown, tables)).encode())
    write_page(folder, title, tables, plots, links)
