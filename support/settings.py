"""The base of every section of a config, and its errors in plain words."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails

from support.errors import InputError, suggest
from support.yaml_text import Key


def _in_order(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError(f"{list(pair)} is in the wrong order; write [lowest, highest]")
    if pair[1] - pair[0] > 1e100:
        raise ValueError(f"{list(pair)} is too wide to compute with; narrow it")
    return pair


def _one_for_both(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, list | tuple):
        return validate(value)
    try:
        return validate((value, value))
    except ValidationError:
        raise ValueError(f"should be a number above 0, or two, but is {value!r:.60}") from None


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


Number = Annotated[float, Field(strict=True)]  # strict, or `true` would pass for 1
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Interval = Annotated[tuple[Number, Number], AfterValidator(_in_order)]
Pair = Annotated[tuple[Positive, Positive], WrapValidator(_one_for_both)]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]


class Settings(BaseModel):
    """Immutable and finite, and an unknown key is an error that names the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_keys(cls, data: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        def with_cure(error: ErrorDetails) -> InitErrorDetails:
            words = _in_words(error)
            if error["type"] == "extra_forbidden":
                words = f"unknown key; {suggest(error['loc'][-1], cls.model_fields)}"
            cause = {"error": ValueError(words)}
            return {
                "type": "value_error",
                "loc": error["loc"],
                "input": error["input"],
                "ctx": cause,
            }

        try:
            return validate(data)
        except ValidationError as error:
            errors = [with_cure(each) for each in error.errors()]
            raise ValidationError.from_exception_data(cls.__name__, errors) from None


Section = TypeVar("Section", bound=Settings)


def check(
    kind: type[Section], data: Any, report: Callable[[Key, str], None], folder: Path = Path()
) -> Section | None:
    """Validate `data`, or else `report` each problem with its key and return None."""
    try:
        return kind.model_validate(data, context={"folder": folder})
    except ValidationError as error:
        for each in error.errors():
            report(each["loc"], _in_words(each))
        return None


def validated(kind: type[Section], data: Any, place: Callable[[Key], object]) -> Section:
    """Validate `data`, or raise InputError. Each problem starts with the `place` of its key."""
    problems: list[str] = []
    result = check(kind, data, lambda key, problem: problems.append(f"{place(key)}: {problem}"))
    if result is None:
        raise InputError(*problems[:20])
    return result


def kind_of(data: Any, kinds: Mapping[str, type[Section]]) -> type[Section]:
    """The class that a section's `type` key names."""
    data = dict(data) if isinstance(data, Settings) else data
    if not isinstance(data, dict) or "type" not in data:
        raise ValueError(f"needs a `type`, as in {{type: ...}}; use one of: {', '.join(kinds)}")
    if str(data["type"]) not in kinds:
        raise ValueError(f"unknown type '{data['type']}'; {suggest(data['type'], kinds)}")
    return kinds[data["type"]]


def by_type(kinds: Mapping[str, type[Settings]]) -> PlainValidator:
    def validate(data: Any, info: ValidationInfo) -> Settings:
        kind = kind_of(data, kinds)
        return data if isinstance(data, kind) else kind.model_validate(data, context=info.context)

    return PlainValidator(validate)


def as_data(value: Any) -> Any:
    """Settings as nested dicts and lists, with every default spelt out."""
    if isinstance(value, Settings):
        value = dict(value)
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    return [as_data(item) for item in value] if isinstance(value, list | tuple) else value


def _in_words(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return "missing; add it"
    if error["type"] == "invalid_key":
        return "not a key; if it is the end of a number, write a decimal point and not a comma"
    found = "empty" if error["input"] is None else f"{error['input']!r:.60}"
    if error["type"] in ("model_type", "dict_type"):
        return f"should be keys with values, as in {{key: value}}, but is {found}"
    message = error["msg"].removeprefix("Input ").replace("valid tuple", "list")
    return f"{message}, but is {found}"
