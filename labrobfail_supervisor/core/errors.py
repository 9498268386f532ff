"""The error that users see as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from unicodedata import normalize

Place = tuple[str | int, ...]
"""The keys and list indices that lead to a part of a document."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names it and says how to fix it."""


class LocatedError(ValueError):
    """A validator's complaint about one part of its section, so that its line can be named."""

    def __init__(self, problem: str, *place: str | int) -> None:
        super().__init__(problem)
        self.place: Place = place


def describe_failure(subject: str, error: Exception) -> str:
    """Word an error of any kind, with the name of what it was about."""
    if not isinstance(error, InputError | OSError):
        return f"{subject}: {type(error).__name__}: {' '.join(str(error).split())}"
    return str(error) if subject in str(error) else f"{subject}: {error}"


def not_one_of(what: str, value: object, choices: Iterable[str]) -> str:
    """Word the complaint that `value` is not among `choices`."""
    valid, given = [str(choice) for choice in choices], f"{value!s:.100}"
    by_likeness = {f"{choice.casefold():.100}": choice for choice in valid}
    close = [by_likeness[key] for key in get_close_matches(given.casefold(), by_likeness, n=1)]
    hint = f" (did you mean '{close[0]}'?)" if close else ""
    if any(each != given and normalize("NFC", each) == normalize("NFC", given) for each in valid):
        hint = " (its accents are encoded in another way; copy the name)"
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in given)
    return f"unknown {what} '{shown}'{hint}; valid choices: {', '.join(valid) or 'none defined'}"


def one_of(what: str, word: str, choices: Iterable[str]) -> str:
    """Return `word`, or raise InputError if it is not among `choices`."""
    if word not in (valid := list(choices)):
        raise InputError(not_one_of(what, word, valid))
    return word


_EXTRA_OF_MODULE = {
    "rclpy": "ros",
    "mujoco": "sim",
    "mink": "sim",
    **dict.fromkeys(("torch", "transformers", "peft", "accelerate", "PIL"), "train"),
    "ray": "ray",
    "gymnasium": "gym",
    **dict.fromkeys(("psutil", "sacrebleu", "sklearn"), "evaluate"),
    **dict.fromkeys(("apprise", "fastapi", "prometheus_client", "uvicorn"), "console"),
}


def describe_mistake(error: Exception) -> str | None:
    """Return the message for a user's mistake, or None if the error is a bug."""
    if isinstance(error, InputError | OSError):
        return str(error)
    # This is all that pathlib says of a path that begins with an unknown ~user.
    if isinstance(error, RuntimeError) and "home directory" in str(error):
        return "a path begins with a ~ that names no user's home"
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA_OF_MODULE:
        return (
            f"{error.name} is missing; install the package's '{_EXTRA_OF_MODULE[error.name]}' extra"
        )
    return None
