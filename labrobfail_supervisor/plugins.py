"""Finds a user's class, by `module:Class` or by the name of its entry point."""

import re
import sys
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

DETECTORS = "labrobfail.detectors"
"""The group of the entry points of detectors."""


def is_class_name(word: object) -> bool:
    return isinstance(word, str) and bool(re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", word))


def installed_detectors() -> dict[str, str]:
    """Return the `module:Class` of each detector that a package has registered, by its name."""
    return {each.name: f"{each.module}:{each.attr}" for each in entry_points(group=DETECTORS)}


def load_class(name: str, folder: Path) -> Any:
    """Import `module:Class` from Python's path, or else from `folder`."""
    if (place := str(folder.resolve())) not in sys.path:
        sys.path.append(place)
    return resolve_name(name)


def sources_of(name: str) -> list[Path]:
    """Return a loaded class's file, and the imported files in or below its folder."""
    file = getattr(sys.modules.get(name.partition(":")[0]), "__file__", None)
    if file is None:
        return []
    imported = (getattr(each, "__dict__", {}).get("__file__") for each in [*sys.modules.values()])
    beside = {Path(each) for each in imported if each and Path(file).parent in Path(each).parents}
    # The working directory may hold a venv or this package, whose imports vary by the command.
    others = {Path(sys.prefix), Path(__file__).parent}
    return sorted({Path(file), *(each for each in beside if others.isdisjoint(each.parents))})
