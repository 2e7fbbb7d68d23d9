"""What comes with playout, by name."""

from typing import Any

import msgspec

from playout.microrts.bots.registry import BOTS
from playout.microrts.formats.map_sources import source_maps
from playout.microrts.formats.maps import BUNDLED_MAPS, PAPER_MAPS, load_board
from playout.microrts.formats.models import BUNDLED_MODELS, load_model
from playout.microrts.models.features import FEATURE_SETS
from playout.report.tables import Table


def catalogue() -> dict[str, list[dict[str, Any]]]:
    boards = {name: load_board(name) for name in BUNDLED_MAPS}
    return {
        "bots": [
            {"name": name, "about": kind.summary, "options": msgspec.structs.asdict(kind.schema())}
            for name, kind in BOTS.items()
        ],
        "maps": [
            {
                "name": name,
                "width": board.width,
                "height": board.height,
                "paper": name in PAPER_MAPS,
            }
            for name, board in boards.items()
        ],
        "fetched": [{"name": name} for name in source_maps() if name not in BUNDLED_MAPS],
        "models": [
            {"name": name, "types": list(getattr(load_model(name), "by_type", ["all"]))}
            for name in BUNDLED_MODELS
        ],
        "features": [{"name": name, "features": list(each)} for name, each in FEATURE_SETS.items()],
    }


def catalogue_table(title: str, items: list[dict[str, Any]]) -> Table:
    rows = [[_text(value) for value in item.values()] for item in items]
    return Table(
        title.capitalize(), [key.capitalize() for key in (items or [{"name": ""}])[0]], rows
    )


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={'' if each is None else each}" for key, each in value.items())
    if isinstance(value, bool):
        return "yes" if value else ""
    return " ".join(value) if isinstance(value, list) else str(value)
