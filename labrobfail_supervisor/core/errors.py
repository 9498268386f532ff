"""The error that users see as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave is wrong. The message names it and says how to fix it."""


def not_one_of(what: str, value: object, choices: Iterable[str]) -> str:
    """Word the complaint that `value` is not among `choices`."""
    valid = [str(choice) for choice in choices]
    close = get_close_matches(str(value), valid, n=1)
    hint = f" (did you mean '{close[0]}'?)" if close else ""
    return f"unknown {what} '{value}'{hint}; valid choices: {', '.join(valid) or 'none defined'}"
