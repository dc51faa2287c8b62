"""Loading and saving models, in the format that the file's suffix names."""

from os import PathLike
from pathlib import Path

from controller.fuzzy.fis_reader import parse_fis
from controller.fuzzy.fis_writer import format_fis
from controller.fuzzy.json_format import format_json, parse_json
from controller.fuzzy.mapping import model_from_mapping
from controller.fuzzy.model import Model
from support.errors import InputError
from support.files import read_text, replacing
from support.yaml_text import read_yaml

__all__ = ["load_model", "model_from_mapping", "save_model"]

MAX_BYTES = 32_000_000


def load_model(path: str | PathLike[str]) -> Model:
    """Read a `.fis`, `.json` or `.yaml` file."""
    path = Path(path)
    match path.suffix.lower():
        case ".fis":
            return parse_fis(read_text(path, MAX_BYTES), str(path))
        case ".json":
            return parse_json(read_text(path, MAX_BYTES), str(path))
        case ".yaml" | ".yml":
            document = read_yaml(path)
            if document.problems:
                raise InputError(*document.problems)
            if isinstance(document.data, dict) and "controllers" in document.data:
                cure = "give a model's file, or try `anfisd check`"
                raise InputError(f"{path}: this is a rig's config, not a model; {cure}")
            return model_from_mapping(document.data, document.place)
    raise InputError(f"{path}: not a model's file name; give a .fis, .json or .yaml file")


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write a `.json` file, which loses nothing, or a `.fis` file, which has no metadata."""
    path = Path(path)
    match path.suffix.lower():
        case ".fis":
            text = format_fis(model, str(path))
        case ".json":
            text = format_json(model)
        case _:
            raise InputError(f"{path}: cannot tell the format; end the name with .json or .fis")
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
