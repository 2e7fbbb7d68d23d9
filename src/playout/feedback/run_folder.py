"""A training run's folder. Every file is written whole or not at all.

rounds/0001.safetensors, …    a checkpoint for each round, with the metrics so far
policy.safetensors            a copy of the round that is kept
metrics.csv, curves.png
"""

import csv
import io
from pathlib import Path
from typing import Any

from playout.formats.plots import plot
from playout.formats.policies import POLICY_FILE, Checkpoint, load_checkpoint, save_checkpoint
from playout.runtime.errors import InputError
from playout.runtime.outputs import write_bytes

METRICS_FILE, CURVES_FILE = "metrics.csv", "curves.png"
_CURVES = ("return", "score", "value_loss", "policy_loss")


def _round_file(folder: Path, number: int) -> Path:
    return folder / "rounds" / f"{number:04}.safetensors"


def resume(folder: Path, settings: dict[str, Any], rounds: int) -> list[Checkpoint]:
    """The checkpoints that are there, up to round `rounds`, unless they were made otherwise."""
    found: list[Checkpoint] = []
    while (path := _round_file(folder, len(found) + 1)).exists():
        found.append(load_checkpoint(path))
        about = found[-1].about
        if about.get("round") != len(found) or len(about.get("metrics", ())) != len(found) + 1:
            raise InputError(f"{path}: it is not round {len(found)} of a run")
    if found:
        stored = found[-1].about.get("settings", {})
        for key, value in settings.items():
            if stored.get(key) != value:
                was = f"{key}={stored.get(key)}, not {value}"
                if key == "behaviour":
                    was = "a simulator, sampler or starting policy of other behaviour"
                raise InputError(f"{folder}: it was trained with {was}; use another folder")
    if len(found) > rounds or (not found and (folder / POLICY_FILE).exists()):
        raise InputError(f"{folder}: it holds a run that this one would undo; use another folder")
    return found


def save_round(folder: Path, checkpoint: Checkpoint) -> None:
    save_checkpoint(checkpoint, _round_file(folder, checkpoint.about["round"]))


def publish(folder: Path, kept: Checkpoint, metrics: list[dict[str, Any]]) -> None:
    """Write all that follows from the checkpoints."""
    save_checkpoint(kept, folder / POLICY_FILE)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(metrics[-1]))
    writer.writeheader()
    writer.writerows(metrics)
    write_bytes(folder / METRICS_FILE, text.getvalue().encode())
    names = [name for name in _CURVES if name in metrics[-1]]
    with plot(folder / CURVES_FILE, len(names), 3.6) as panels:
        for axes, name in zip(panels, names, strict=True):
            _draw_curve(axes, name, [row for row in metrics if name in row])


def _draw_curve(axes: Any, name: str, rows: list[dict[str, Any]]) -> None:
    numbers = [row["round"] for row in rows]
    axes.plot(numbers, [row[name] for row in rows], marker="o")
    if f"{name}_low" in rows[0]:
        low, high = ([row[f"{name}_{end}"] for row in rows] for end in ("low", "high"))
        axes.fill_between(numbers, low, high, alpha=0.2)
    axes.set(title=name.replace("_", " "), xlabel="round")
    axes.locator_params(axis="x", integer=True)
