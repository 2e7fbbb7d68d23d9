"""What a round of training ends with, whatever is trained: named arrays, and its run so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, as_path, exists, validate
from playout.runtime.memory import Array
from playout.runtime.outputs import FileKind
from playout.runtime.tensors import Tensors, header_of, read_tensors, write_tensors

VERSION = 2
POLICY_FILE = "policy.safetensors"
FORMAT = "playout-policy"


class _About(msgspec.Struct):
    """What a checkpoint may say of its training."""

    game: str | None = None
    round: int = 0
    settings: dict[str, Any] = {}
    metrics: list[dict[str, float]] = []
    definition: dict[str, str] = {}


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The trainer that made it knows what its arrays mean.

    Attributes:
        arrays: By name. "returns" has the results of the episodes that measured it.
        about: The run's game, settings and metrics, and this round's number.
        fits: For networks that serve only some rules of a game, what those are.
    """

    arrays: Mapping[str, Array]
    about: dict[str, Any] = field(default_factory=dict)
    fits: Any = None

    @property
    def returns(self) -> Array:
        return self.arrays["returns"]

    def has(self, part: str) -> bool:
        """Whether it has arrays whose names start with `part/`."""
        return any(name.startswith(f"{part}/") for name in self.arrays)


def _is_checkpoint(path: Path) -> bool:
    header = header_of(path)
    return header.get("format") == FORMAT and bool(header.get("about"))


CHECKPOINT = FileKind("a checkpoint of training", _is_checkpoint)


def save_checkpoint(checkpoint: Checkpoint, path: PathLike, *, force: bool = False) -> None:
    header = {"about": checkpoint.about}
    if checkpoint.fits is not None:
        header["fits"] = checkpoint.fits
    write_tensors(path, FORMAT, VERSION, header, checkpoint.arrays, force=force)


def checkpoint_file(source: PathLike) -> Path:
    """A file as it is, or the kept round of a training folder."""
    path = as_path(source)
    return path / POLICY_FILE if exists(path) and path.is_dir() else path


def load_checkpoint(source: PathLike) -> Checkpoint:
    path = checkpoint_file(source)
    with blame(path):
        header, arrays = read_tensors(path, FORMAT, VERSION)
        if not all(np.isfinite(each).all() for each in arrays.values()):
            raise InputError("it holds NaN or infinity")
        if not isinstance(header.get("about"), dict):
            raise InputError("it does not say how it was trained")
        validate(header["about"], _About)
        return Checkpoint(Tensors(arrays), header["about"], header.get("fits"))
