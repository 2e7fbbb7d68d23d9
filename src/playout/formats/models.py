"""Action models, by name or from files: ours (safetensors) and Java's (XML)."""

import json
from functools import cache
from pathlib import Path
from typing import TypeAlias

import msgspec
import safetensors
import safetensors.numpy

from playout.formats.files import (
    PathLike,
    bundled_files,
    check_version,
    locate,
    open_file,
    validate,
    write_bytes,
)
from playout.formats.java_model import read_java_model
from playout.models.aim import ActionModel, TypeModel
from playout.runtime.errors import InputError, blame
from playout.runtime.memory import Array

ModelLike: TypeAlias = ActionModel | PathLike

VERSION = 1
MODEL_SUFFIX = ".safetensors"
BUNDLED_MODELS = bundled_files("models")
_FORMAT = "playout-action-model"
_METADATA_KEY = "playout"
_LENGTH_BYTES = 8  # a safetensors file starts with its header's length, then "{"


class _Part(msgspec.Struct):
    unit_type: str | None  # None for the fallback
    features: list[str]
    kappa: float
    kinds_left_out: int


class _Stamp(msgspec.Struct):
    format: str
    version: int


class _Header(_Stamp):
    type_names: tuple[str, ...]
    longest_range: int
    parts: list[_Part]


def load_model(source: ModelLike) -> ActionModel:
    """A bundled model by name, one of our files, or a model file from Java."""
    if isinstance(source, ActionModel):
        return source
    path = locate("model", source, BUNDLED_MODELS)
    return _read_bundled(path) if path is BUNDLED_MODELS.get(path.stem) else _read(path)


def is_safetensors(path: PathLike) -> bool:
    with open_file(path) as file:
        return file.read(_LENGTH_BYTES + 1)[_LENGTH_BYTES:] == b"{"


def _read(path: Path) -> ActionModel:
    with blame(path):
        if not is_safetensors(path):
            return read_java_model(path)
        try:
            with safetensors.safe_open(path, "numpy") as file:
                plain = json.loads((file.metadata() or {}).get(_METADATA_KEY, "{}"))
                if not isinstance(plain, dict) or plain.get("format") != _FORMAT:
                    raise InputError("it is a safetensors file, but not a playout action model")
                check_version("model", validate(plain, _Stamp).version, VERSION)
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return _model_from(validate(plain, _Header), tensors)
        except (safetensors.SafetensorError, json.JSONDecodeError, TypeError) as error:
            raise InputError(f"it is not a whole model file: {error}") from None
        except KeyError as error:
            raise InputError(f"it lacks the table {error}") from None


_read_bundled = cache(_read)


def _model_from(header: _Header, tensors: dict[str, Array]) -> ActionModel:
    parts = {
        part.unit_type: TypeModel(
            tensors[f"{index}/prior"],
            {name: tensors[f"{index}/likelihood/{name}"] for name in part.features},
            tensors[f"{index}/legal_given"],
            part.kappa,
            part.kinds_left_out,
        )
        for index, part in enumerate(header.parts)
    }
    if None not in parts:
        raise InputError("it has no model for the other unit types")
    by_type = {name: part for name, part in parts.items() if name is not None}
    return ActionModel(header.type_names, header.longest_range, by_type, parts[None])


def save_model(model: ActionModel, path: PathLike) -> None:
    """Write a model in our format, whatever the file's name."""
    parts: list[_Part] = []
    tensors: dict[str, Array] = {}
    for index, (name, part) in enumerate([*model.by_type.items(), (None, model.fallback)]):
        parts.append(_Part(name, list(part.likelihoods), float(part.kappa), part.kinds_left_out))
        tensors |= {f"{index}/prior": part.prior, f"{index}/legal_given": part.legal_given}
        tensors |= {f"{index}/likelihood/{key}": table for key, table in part.likelihoods.items()}
    header = _Header(_FORMAT, VERSION, model.type_names, model.longest_range, parts)
    metadata = {_METADATA_KEY: msgspec.json.encode(header).decode()}
    contiguous = {name: table.copy(order="C") for name, table in tensors.items()}
    write_bytes(path, safetensors.numpy.save(contiguous, metadata))
