"""Numbers that are typed with a unit, for keys whose names end in one."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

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
_FALSE_FRIENDS = {"M", "mM", "Mm", "Ms", "mS", "Mb", "Gb", "MPa·s", "MPa.s", "MPas"}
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
        if name.casefold() == "".join(unit.split()).casefold() and unit not in _FALSE_FRIENDS:
            return float(Fraction(number) * size)
    advice = f"use {', '.join(units)}" if units else "give the number alone"
    raise ValueError(f"the unit of {text!r:.80} does not fit here; {advice}")
