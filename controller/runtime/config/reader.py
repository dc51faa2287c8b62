"""From a YAML file and the command line to a `Config`, listing every problem at once."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import configs
from controller.laws.base import Law
from controller.laws.dispatch import LAWS
from controller.runtime.config.checks import name_problems, rig_problems
from controller.runtime.config.resolved import Config, driver_class
from controller.runtime.config.settings import AxisSettings, RigSettings
from drivers.base import DriverSettings
from support.errors import InputError, suggest
from support.settings import Settings, check, kind_of
from support.yaml_text import Document, Key, parse_yaml, read_yaml

Section = TypeVar("Section", bound=Settings)


def find_config(name: str | Path) -> Path:
    path, shipped = Path(name), configs.shipped()
    if not path.is_file() and str(name) in shipped:
        return shipped[str(name)]
    if not path.exists():
        names = ", ".join(shipped)
        raise InputError(f"{name}: no such file; give a YAML file, or a shipped name: {names}")
    return path


def parse_changes(assignments: Iterable[str]) -> dict[str, Any]:
    """`dotted.key=YAML` strings, as a mapping in the order in which they apply."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"'{assignment}': write it as dotted.key=VALUE")
        value = parse_yaml(text, f"the value of {key}")
        if value.problems:
            raise InputError(*value.problems)
        changes.pop(key.strip(), None)
        changes[key.strip()] = value.data
    return changes


def load_config(
    name: str | Path,
    driver: str | None = None,
    controller: str | None = None,
    overrides: Iterable[str] | Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> Config:
    """`overrides` are `dotted.key=YAML` strings, or a mapping from dotted keys to values."""
    path = find_config(name)
    changes = dict(overrides) if isinstance(overrides, Mapping) else parse_changes(overrides or ())
    chosen = {"driver": driver, "controller": controller, "seed": seed}
    changes |= {key: value for key, value in chosen.items() if value is not None}
    if path.parent != configs.FOLDER and (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.append(folder)  # a rig's own driver or plant may stand beside its config
    return _Reader(read_yaml(path), path).read(changes)


def load_recorded_config(path: Path) -> Config:
    """A run's copy of its config, without the drivers, which may no longer be installed."""
    return _Reader(read_yaml(path), path, with_drivers=False).read({})


def revise(config: Config, changes: Mapping[str, Any]) -> Config:
    """The config with the values at some dotted keys replaced. No other file is read again."""
    return _Reader(Document(str(config.path), config.sections()), config.path).read(changes)


class _Reader:
    def __init__(self, document: Document, path: Path, with_drivers: bool = True) -> None:
        self.document, self.path, self.with_drivers = document, path, with_drivers
        self.problems = list(document.problems)

    def read(self, changes: Mapping[str, Any]) -> Config:
        if not isinstance(self.document.data, dict):
            raise InputError(f"{self.path}: not a rig's config; start from `anfisd init trms`")
        data = self._changed(self.document.data, changes)
        driver = _choice(data, "driver")
        if preset := _mapping(_mapping(_mapping(data, "drivers"), driver), "overrides"):
            data = self._changed(self._changed(self.document.data, preset), changes)
        settings = self._check(RigSettings, data, ())
        axes = {
            name: axis
            for name, section in _mapping(data, "axes").items()
            if (axis := self._check(AxisSettings, section, ("axes", name)))
        }
        drivers = {
            name: checked
            for name, section in _mapping(data, "drivers").items()
            if self.with_drivers and (checked := self._driver(name, section, chosen=name == driver))
        }
        controllers = {name: self._laws(data, name) for name in _mapping(data, "controllers")}
        self._report_all(name_problems(data))
        # A stand-in for a faulty top level lets the remaining checks run, and report, too.
        top = settings or RigSettings.model_construct(
            rate_hz=100.0, axes=_mapping(data, "axes"), drivers={}, controllers={}
        )
        config = Config(
            self.path, top, axes, drivers, controllers, driver, _choice(data, "controller")
        )
        self._report_all(rig_problems(config))
        if self.problems:
            raise InputError(*dict.fromkeys(self.problems))
        return config

    def _laws(self, data: dict[str, Any], controller: str) -> dict[str, Law]:
        sections, laws = _mapping(data["controllers"], controller), {}
        for axis in filter(sections.__contains__, _mapping(data, "axes")):
            key = ("controllers", controller, axis)
            try:
                if law := self._check(kind_of(sections[axis], LAWS), sections[axis], key):
                    laws[axis] = law
            except ValueError as error:
                self._report(key, str(error))
        return laws

    def _driver(self, name: str, section: Any, chosen: bool) -> DriverSettings | None:
        if isinstance(section, DriverSettings):
            return section
        kind = section.get("type") if isinstance(section, dict) else None
        try:
            if not isinstance(kind, str):
                raise ValueError("needs a `type`, as in {type: sim, plant: trms}")
            return self._check(driver_class(kind).Settings, section, ("drivers", name))
        except ValueError as error:
            # A machine that only simulates need not have a third party's hardware driver.
            if chosen or ":" not in str(kind):
                self._report(("drivers", name, "type"), str(error))
            return None

    def _check(self, kind: type[Section], data: Any, key: Key) -> Section | None:
        if isinstance(data, kind):
            return data
        folder = Path() if self.path.parent == configs.FOLDER else self.path.parent
        return check(kind, data, lambda inner, text: self._report((*key, *inner), text), folder)

    def _changed(self, data: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        for dotted, value in changes.items():
            key = tuple(str(dotted).split("."))
            if key[0] not in RigSettings.model_fields:
                whole = "keys start at the top, like controllers.NAME.AXIS.kp"
                cure = suggest(key[0], RigSettings.model_fields)
                self.problems.append(f"{self.path}: {dotted}: unknown key ({whole}); {cure}")
                continue
            try:
                data = _with_value(data, key, value)
            except LookupError as error:
                self._report(key, f"cannot be set, as {error.args[0]}")
            kept = {k: n for k, n in self.document.lines.items() if k[: len(key)] != key}
            self.document = replace(self.document, lines=kept | {key: 0})
        return data

    def _report(self, key: Key, message: str) -> None:
        self.problems.append(f"{self.document.place(key)}: {message}")

    def _report_all(self, problems: Iterable[tuple[Key, str]]) -> None:
        for key, message in problems:
            self._report(key, message)


def _with_value(data: Any, key: tuple[str, ...], value: Any) -> Any:
    """A copy along the key's path only: YAML aliases may share the rest."""
    if not key:
        return value
    if isinstance(data, Settings):
        data = {name: item for name, item in data if name in data.model_fields_set}
    if isinstance(data, list | tuple) and key[0].isdecimal() and (index := int(key[0])) < len(data):
        return [*data[:index], _with_value(data[index], key[1:], value), *data[index + 1 :]]
    if data is None or isinstance(data, dict):
        section = data or {}
        return section | {key[0]: _with_value(section.get(key[0]), key[1:], value)}
    raise LookupError(f"there is no '{key[0]}' in {data!r:.40}; set the whole value instead")


def _mapping(data: dict[str, Any], key: str) -> dict[str, Any]:
    """The section at `key`, or an empty one where validation will report its absence."""
    section = data.get(key)
    return section if isinstance(section, dict) else {}


def _choice(data: dict[str, Any], key: str) -> str:
    return str(data.get(key) or next(iter(_mapping(data, f"{key}s")), ""))
