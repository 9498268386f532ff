"""Converts keys, choices and quantities as they were typed to what a model declares."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel

from labrobfail_supervisor.core.errors import MistakeAt, Place
from labrobfail_supervisor.documents.units import Units, in_own_unit, units_of


@dataclass(frozen=True, repr=False)
class Numeral:
    """A number that is written in its own way, like `1.10` or `+4`, and so may be a name."""

    number: float
    text: str

    def __repr__(self) -> str:
        return self.text

    @property
    def either(self) -> float:
        """The number, whose `str` is the text, for a payload whose field may be of either type."""
        typed: float = type("Typed", (type(self.number),), {"__str__": self.__repr__})(self.number)
        return typed


def folded(word: object) -> str:
    """Return a word's standard spelling: `Test tube` and `test-tube` give `test_tube`."""
    return re.sub(r"[\s-]+", "_", str(word).strip().lower())


class Misspelt(MistakeAt):
    """A mistake whose message leaves it to `place` to say which key is meant."""


def respelt(section: dict[Any, Any], model: type[BaseModel]) -> dict[Any, Any]:
    """Respell one section. Pydantic comes to the sections within it, and names what is unknown."""
    fields, spelt, typed = _fields(model), {}, dict[str, object]()
    for key, value in section.items():
        name = key if key in fields else folded(key)
        if name in typed:
            raise Misspelt(f"the key is given twice, also as '{typed[name]}'", str(key))
        typed[name] = key
        if name in fields:
            spelt[name] = _value(value, (name,), *fields[name])
        else:
            spelt[key] = value
    return spelt


def _value(value: Any, place: Place, kinds: list[Any], units: Units) -> Any:
    """Names and payloads stay as typed."""
    if _is_a(kinds[0], BaseModel):
        return value
    if isinstance(value, dict):
        return {key: _value(each, (*place, str(key)), kinds, units) for key, each in value.items()}
    if isinstance(value, list):
        return [_value(each, (*place, n), kinds, units) for n, each in enumerate(value)]
    if isinstance(value, Numeral):
        return {str: value.text, Path: value.text, Any: value.either}.get(kinds[0], value.number)
    if kinds[0] in (float, int):
        return _number(value, place, units)
    for kind in kinds if isinstance(value, str) else ():
        choices = [each.value for each in kind] if _is_a(kind, Enum) else get_args(kind)
        value = next((each for each in choices if folded(each) == folded(value)), value)
    return value


def _number(value: Any, place: Place, units: Units) -> Any:
    if value is True:
        raise Misspelt("should be a number, not true", *place)
    try:
        return in_own_unit(value, units) if isinstance(value, str) else value
    except ValueError as error:
        raise Misspelt(str(error), *place) from error


@cache
def _fields(model: type[BaseModel]) -> dict[str, tuple[list[Any], Units]]:
    fields = model.model_fields.items()
    return {name: (_kinds(field.annotation), units_of(name)) for name, field in fields}


def _kinds(annotation: Any) -> list[Any]:
    """The types of a field's single values: `float` and `None` for `list[float] | None`."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (None, Literal):
        return [annotation]
    parts = {Annotated: parts[:1], dict: parts[1:]}.get(origin, parts)
    return [kind for part in parts for kind in _kinds(part)]


def _is_a(kind: Any, base: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)
