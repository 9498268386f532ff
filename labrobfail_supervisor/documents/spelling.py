"""Converts keys, choices and quantities as they were typed to what a model declares."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel

from labrobfail_supervisor.core.errors import LocatedError, Place

Units = Mapping[str, Fraction]


def _units(*rows: tuple[str, str | int | float]) -> Units:
    return {name: Fraction(size) for names, size in rows for name in names.split()}


_TIMES = _units(
    ("s sec secs second seconds", 1),
    ("ms", "0.001"),
    ("min mins minute minutes", 60),
    ("h hr hrs hour hours", 3600),
)
_LENGTHS = _units(("m", 1), ("cm", "0.01"), ("mm", "0.001"))
_ANGLES = _units(("rad", 1), ("deg degree degrees °", math.pi / 180))
# The first ending that fits counts, so `_m_s` stands before `_s`.
_BY_ENDING: dict[str, Units] = {
    "_m_s": {f"{name}/s": size for name, size in _LENGTHS.items()},
    "_rad_s": {f"{name}/s": size for name, size in _ANGLES.items()},
    "_mpa_s": _units(("mPa·s mPa.s mPas cP", 1), ("Pa·s Pa.s Pas", 1000)),
    "_s": _TIMES,
    "_seconds": _TIMES,
    "_h": {name: size / 3600 for name, size in _TIMES.items()},
    "_m": _LENGTHS,
    "_rad": _ANGLES,
    "_ml": _units(("mL", 1), ("µL uL", "0.001"), ("L", 1000)),
    "_hz": _units(("Hz", 1), ("rpm", "1/60")),
    "_megabytes": _units(("MB", 1), ("GB", 1000)),
    "_px": _units(("px", 1)),
}
# In this letter case they are other units: molar, millisiemens, megabits and so on.
_OTHER_UNITS = {"M", "mM", "Mm", "Ms", "mS", "Mb", "Gb", "MPa·s", "MPa.s", "MPas"}
_QUANTITY = re.compile(
    r"([-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?)"
    r"\s*((?![eE][-+]?[0-9])(?:[^\W\d_]|°).*)"
)


def units_of(key: str) -> Units:
    """Return each unit that a key takes, with its size in the unit that ends the key's name."""
    return next((units for end, units in _BY_ENDING.items() if f"_{key}".endswith(end)), {})


def in_own_unit(text: str, units: Units) -> float | str:
    """Convert a quantity to the key's unit, or raise ValueError. Text with no unit stays text."""
    text = text.strip().replace("\u2212", "-")
    if re.match(r"[-+]?[0-9]+,[0-9]", text):
        raise ValueError(f"write {text!r:.80} with a decimal point, and with no comma")
    if (found := _QUANTITY.fullmatch(text)) is None:
        return text
    number, unit = found.groups()
    for name, size in units.items():
        if name.casefold() == "".join(unit.split()).casefold() and unit not in _OTHER_UNITS:
            return float(Fraction(number) * size)
    advice = f"use {', '.join(units)}" if units else "give the number alone"
    raise ValueError(f"the unit of {text!r:.80} does not fit here; {advice}")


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


class Misspelt(LocatedError):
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
