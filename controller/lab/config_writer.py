"""Writing a new config from an old one, with its comments and layout kept."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from controller.runtime.config.reader import load_config
from controller.runtime.config.resolved import Config
from support.errors import InputError
from support.files import read_text, replacing
from support.settings import Settings
from support.terminal_text import printable
from support.yaml_text import MAX_BYTES, parse_yaml

WIDTH = 100


def check_new(path: Path) -> None:
    """Call it before long work, too."""
    if path.exists() or path.is_symlink():
        raise InputError(f"{path}: already exists, and is not overwritten; choose a new --out")
    if not path.absolute().parent.is_dir():
        raise InputError(f"{path}: its folder does not exist; create it, or choose another --out")


def write_config(
    config: Config, changes: Mapping[str, Any], path: Path, heading: str, text: str | None = None
) -> None:
    """Copy the config's file, or else `text`, with new values at some dotted keys.

    Whatever `--set` changed must be among the `changes`. Values may be `Settings`.
    """
    check_new(path)
    text = read_text(config.path, MAX_BYTES) if text is None else text
    text = with_changes(text, changes)
    for key, file in _relative_files(parse_yaml(text, str(path)).data, config.sections()):
        text = _with_value(text, key, os.path.relpath(file, path.resolve().parent))
    comment = "".join(f"# {printable(line)}\n" for line in heading.splitlines())
    with replacing(path) as scratch:
        scratch.write_text(comment + text, encoding="utf-8")
        load_config(scratch)
        check_new(path)


def with_changes(text: str, changes: Mapping[str, Any]) -> str:
    text = text.replace("\r\n", "\n").rstrip("\n") + "\n"
    for dotted, value in changes.items():
        text = _with_value(text, tuple(dotted.split(".")), plain(value))
    return text


def plain(value: Any) -> Any:
    """Settings as YAML's own types, without the keys that are at their defaults."""
    if isinstance(value, Settings):
        fields = type(value).model_fields
        value = {
            name: item
            for name, item in value
            if item != fields[name].get_default(call_default_factory=True)
        }
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e9 else float(value)
    return str(value) if isinstance(value, Path) else value


def as_yaml(data: Any, flow: bool | None = None, width: int = WIDTH) -> str:
    text = yaml.safe_dump(
        data, sort_keys=False, default_flow_style=flow, width=width - 20, allow_unicode=True
    )
    return text.removesuffix("...\n")


def _with_value(text: str, key: tuple[str, ...], value: Any) -> str:
    """Where an edit would change more than it should, as through an alias, write it all anew."""
    wanted = _replaced(parse_yaml(text, "config").data, key, value)
    try:
        edited = _edited(text, key, wanted)
        if parse_yaml(edited, "config").data == wanted:
            return edited
    except InputError:
        pass
    return as_yaml(wanted)


def _replaced(data: Any, key: tuple[str, ...], value: Any) -> Any:
    if not key:
        return value
    if isinstance(data, list):
        index = int(key[0])
        return [*data[:index], _replaced(data[index], key[1:], value), *data[index + 1 :]]
    return (data or {}) | {key[0]: _replaced((data or {}).get(key[0]), key[1:], value)}


def _edited(text: str, key: tuple[str, ...], wanted: Any) -> str:
    """Rewrite the innermost `name: value` on the way to `key` that starts its own line."""
    node, entry = yaml.compose(text, yaml.SafeLoader), ""
    start = end = column = 0
    for name in key:
        if not isinstance(node, yaml.MappingNode) or node.flow_style:
            break
        entry, wanted, column = name, wanted[name], node.value[0][0].start_mark.column
        found = [(label, item) for label, item in node.value if label.value == name]
        if not found:
            end = text.index("\n", _end(node))
            return f"{text[:end]}\n{' ' * column}{_entry(name, wanted, column)}{text[end:]}"
        label, node = found[0]
        start, end = label.start_mark.index, _end(node)
    first, *rest = _entry(entry, wanted, column).split("\n")
    line_end = text.index("\n", end)  # a comment there stays beside the name
    return text[:start] + "\n".join([first + text[end:line_end], *rest]) + text[line_end:]


def _end(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _entry(name: str, value: Any, column: int) -> str:
    nested = isinstance(value, dict | list)
    lines = as_yaml({name: value}, None if nested else False, WIDTH - column).splitlines()
    return f"\n{' ' * column}".join(lines)


def _relative_files(
    raw: Any, read: Any, key: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Path]]:
    """The keys that name a file relative to the old config, and where each file is."""
    if isinstance(read, Path) and isinstance(raw, str):
        if not Path(raw).expanduser().is_absolute():
            yield key, read
    elif isinstance(raw, dict) and isinstance(read, Mapping | Settings):
        for name, item in dict(read).items():
            yield from _relative_files(raw.get(name), item, (*key, name))
