"""Reads a file with a question on each line, and reports the lines that are bad."""

import codecs
import json
import re
from collections.abc import Callable
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.exam.question import Question
from labrobfail_supervisor.exam.reading.text import json_in
from labrobfail_supervisor.files import LARGEST_TEXT_BYTES, read_text, require_file

Row = dict[str, Any]


def read_rows(path: Path, make: Callable[[Row, int], Question]) -> tuple[list[Question], list[str]]:
    """Return the questions, and what is wrong with each other line. `make` gets its number."""
    require_file(path, LARGEST_TEXT_BYTES)
    raw = path.read_bytes()
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = read_text(path).encode()
    questions, problems = [], []
    for number, line in enumerate(raw.splitlines(), 1):
        if line := line.removeprefix(codecs.BOM_UTF8).strip():
            try:
                questions.append(make(_row(line), number))
            except InputError as error:
                problems.append(f"{path}, line {number}: {error}")
    return questions, problems


def _row(line: bytes) -> Row:
    try:
        row = json.loads(line.decode())
        # An escape can spell half of a character, which no request or report could hold.
        json.dumps(row, ensure_ascii=False).encode()
    except UnicodeError:
        raise InputError("it is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}") from None
    if not isinstance(row, dict):
        raise InputError("it is not a JSON object")
    return row


def choice_of(options: object, answer: object) -> tuple[dict[str, str], str]:
    """Return the options by capital letter, and the right one's letter."""
    if isinstance(options, list):
        options = dict(zip(ascii_uppercase, options, strict=False))
    if not isinstance(options, dict):
        raise InputError("'options' must map letters to texts")
    # A table's export fills the letters that a row does not use with nulls.
    texts = {key.strip().upper(): str(text) for key, text in options.items() if text is not None}
    if len(texts) < 2 or not all(re.fullmatch("[A-Z]", letter) for letter in texts):
        raise InputError("'options' must map two or more letters to texts")
    if (letter := ",".join(map(str, items_of(answer))).strip().upper()) not in texts:
        raise InputError(f"the answer {answer!r:.40} is not one of {', '.join(texts)}")
    return dict(sorted(texts.items())), letter


def items_of(answer: object) -> list[Any]:
    """Return an answer as a list, also where a table's export has written the list as text."""
    if isinstance(answer, str) and re.fullmatch(r"(?s)\s*\[.*\]\s*", answer):
        answer = next((value for value in json_in(answer) if isinstance(value, list)), answer)
    return answer if isinstance(answer, list) else [answer]


def phrases_of(answer: object, question: str) -> list[str]:
    """Return a phrase for each blank. One text for several is split if that gives enough."""
    given, blanks = items_of(answer), len(re.findall("_{3,}", question))
    if given == [answer] and isinstance(answer, str) and blanks > 1:
        splits = (re.split(mark, answer) for mark in (r"\|", ";", r",(?![0-9])"))
        given = next((parts for parts in splits if len(parts) == blanks), given)
    if not given or not all(type(p) in (str, int, float) and str(p).strip() for p in given):
        raise InputError(f"the answer {answer!r:.40} is not a phrase for each blank")
    return [str(phrase).strip() for phrase in given]
