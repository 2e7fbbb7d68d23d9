"""What every experiment leaves in its folder."""

import json
from pathlib import Path
from typing import Any

from playout.formats.files import write_bytes
from playout.report.tables import Table, markdown

VERSION = 1
SCALES = ("smoke", "standard", "paper")


def save(folder: Path, summary: dict[str, Any], tables: list[Table]) -> None:
    stamped = {"format": "playout-experiment", "version": VERSION, **summary}
    write_bytes(folder / "summary.json", json.dumps(stamped, indent=1).encode())
    write_bytes(folder / "tables.md", "\n".join(map(markdown, tables)).encode())
