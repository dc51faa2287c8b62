"""Finding a driver or a plant by its entry point, or as `package.module:Class`."""

import re
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import TypeVar

from support.errors import located, suggest

Base = TypeVar("Base")


@cache
def installed(group: str) -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=group)}


def load_class(group: str, name: str, base: type[Base]) -> type[Base]:
    """The subclass of `base` that `name` stands for; a ValueError says why there is none."""
    target = installed(group).get(name, name)
    if not re.fullmatch(r"[\w.]+(?<!\.py):\w+", target):
        own = "for Motor in your own motor.py, write motor:Motor"
        cure = own if "." in name or ":" in name else suggest(name, installed(group))
        raise ValueError(f"'{name}' is not installed; {cure}")
    module_name, _, class_name = target.partition(":")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        cure = "put it beside the config file, or install it"
        raise ValueError(f"cannot load '{name}' ({error}); {cure}") from None
    except Exception as error:  # a third party's module can raise anything
        raise ValueError(f"cannot load '{name}': {located(error)}") from None
    if (found := getattr(module, class_name, None)) is None:
        cure = "check the name or, if that is not your file, rename yours"
        raise ValueError(f"there is no {class_name} in {module.__file__ or module_name}; {cure}")
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ValueError(f"'{name}' must be a subclass of {base.__module__}.{base.__name__}")
    if lacking := sorted(getattr(found, "__abstractmethods__", ())):
        raise ValueError(f"'{name}' has no method `{lacking[0]}`; add it")
    return found
