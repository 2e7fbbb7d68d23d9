"""Action models, by name or from files: ours (safetensors) and Java's (XML)."""

from functools import cache
from pathlib import Path

import msgspec

from playout.learning import checkpoints
from playout.microrts.formats.bundle import bundled_files
from playout.microrts.formats.contents import (
    JAVA_SUFFIXES,
    Content,
    check_content,
    content_of,
    suffix,
)
from playout.microrts.formats.java_model import read_java_model
from playout.microrts.formats.neural_models import as_model, model_checkpoint
from playout.microrts.models.aim import ActionModel, TypeModel
from playout.microrts.models.unit_network import Model, NeuralModel
from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, locate, validate
from playout.runtime.memory import Array
from playout.runtime.outputs import FileKind, check_output
from playout.runtime.tensors import (
    format_of,
    header_of,
    is_safetensors,
    read_tensors,
    write_tensors,
)

type ModelLike = Model | PathLike

VERSION = 1
MODEL_SUFFIX = ".safetensors"
BUNDLED_MODELS = bundled_files("models")
_OTHER_SUFFIXES = (*JAVA_SUFFIXES, ".zip", ".map", ".txt", ".replay", ".moba")
_FORMAT = "playout-action-model"


class _Part(msgspec.Struct):
    unit_type: str | None  # None for the fallback
    features: list[str]
    kappa: float
    kinds_left_out: int


class _Header(msgspec.Struct):
    type_names: tuple[str, ...]
    longest_range: int
    parts: list[_Part]


def load_model(source: ModelLike) -> Model:
    """An action model. Loading it runs no code.

    Args:
        source: A bundled name, one of our files or training folders, a model file from Java, or a
            model.

    Returns:
        An `ActionModel` or a `NeuralModel`.

    Raises:
        InputError: There is no such model, or its file is broken.
    """
    if isinstance(source, ActionModel | NeuralModel):
        return source
    path = locate("model", source, BUNDLED_MODELS)
    return _read_bundled(path) if path is BUNDLED_MODELS.get(path.stem) else _read(path)


def _read(path: Path) -> Model:
    with blame(path):
        if not path.is_dir() and not is_safetensors(path):
            check_content(content_of(path), Content.MODEL)
            return read_java_model(path)
        if not path.is_dir() and format_of(path) != checkpoints.FORMAT:
            header, tensors = read_tensors(path, _FORMAT, VERSION)
            return _model_from(validate(header, _Header), tensors)
    checkpoint = checkpoints.load_checkpoint(path)
    with blame(path):
        return as_model(checkpoint)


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


def _is_model(path: Path) -> bool:
    """A neural model is stored as a policy is, but a checkpoint also tells of its training."""
    header = header_of(path)
    if header.get("format") == checkpoints.FORMAT:
        return "fits" in header and not header.get("about")
    return header.get("format") == _FORMAT


MODEL = FileKind("an action model", _is_model)


def check_model_name(path: PathLike) -> None:
    if suffix(path) in _OTHER_SUFFIXES:
        raise InputError(f"{path}: models are written only in playout's format, {MODEL_SUFFIX}")


def save_model(model: Model, path: PathLike, *, force: bool = False) -> None:
    """Write an action model in our format.

    Args:
        model: The model.
        path: The file to write, by custom .safetensors.
        force: Replace the file even if it is of another kind.

    Raises:
        InputError: The suffix is another format's; or another kind of file is there, and `force` is
            not given.
    """
    check_model_name(path)
    check_output(path, MODEL, force=force)
    if isinstance(model, NeuralModel):
        checkpoints.save_checkpoint(model_checkpoint(model), path, force=True)
        return
    parts: list[_Part] = []
    tensors: dict[str, Array] = {}
    for index, (name, part) in enumerate([*model.by_type.items(), (None, model.fallback)]):
        parts.append(_Part(name, list(part.likelihoods), float(part.kappa), part.kinds_left_out))
        tensors |= {f"{index}/prior": part.prior, f"{index}/legal_given": part.legal_given}
        tensors |= {f"{index}/likelihood/{key}": table for key, table in part.likelihoods.items()}
    header = _Header(model.type_names, model.longest_range, parts)
    write_tensors(path, _FORMAT, VERSION, msgspec.to_builtins(header), tensors, force=True)
