"""Reads the phrases that a reply puts in the blanks, and compares phrases."""

import re
from typing import Any
from unicodedata import normalize

from labrobfail_supervisor.exam.reading.text import (
    answer_in,
    declared,
    json_in,
    plain,
    visible_text,
)

_LABEL = r"(?:(?:blank|answer) ?\(?[0-9]+\)?[.:]?|\(?[0-9]{1,2}[.):])\s+"
_INTRODUCTION = re.compile(
    r"\b(?:blanks?|missing (?:word|phrase|term)s?) (?:is|are|should be(?: filled with)?)\b:?", re.I
)
_TOKEN = re.compile(r"(?:(?<!\w)-)?[0-9]*\.?[0-9]+|[^\W\d_]+|[%+<>≤≥]|(?<=[0-9])-(?![\w-])")
_POWER = re.compile("(?<=[0-9])(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹])")
_LONGEST_PHRASE_WORDS = 6


def normalised(phrase: str) -> str:
    """Drop case, punctuation, spacing and a leading article. Numbers keep sign and point."""
    folded = normalize("NFKC", _POWER.sub("^", phrase)).casefold().replace("\N{MINUS SIGN}", "-")
    words = _TOKEN.findall(re.sub(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))", "", folded))
    return " ".join(words[1:] if words[1:] and re.match(r"\W*(?:an?|the)\s", folded) else words)


def same_phrase(one: str, other: str) -> bool:
    """Return whether two phrases match. Spaces between words do not count; in numbers they do."""
    first, second = (re.sub(r"(?<=[^\W\d]) (?=[^\W\d])", "", normalised(p)) for p in (one, other))
    return one == other or first == second != ""


def read_blanks(reply: str, count: int) -> list[str] | None:
    """Return `count` phrases in order. Missing ones are empty, and extra ones are dropped."""
    text = visible_text(reply)
    listed = _in_json(text, count)
    if len(listed) > 1 or len(listed) == count:
        phrases = listed
    elif listed:
        phrases = _split(plain(listed[0]), count)
    else:
        marked = (_in_bold(text), re.findall(r'"([^"\n]+)"', plain(text)))
        fitting = next((spans for spans in marked if len(spans) == count), None)
        phrases = fitting or _split(plain(text), count)
    return [*phrases, *[""] * count][:count] if any(map(normalised, phrases)) else None


def _in_json(text: str, count: int) -> list[str]:
    """Bare numbers in brackets, among other words, are a citation."""
    lists = [
        _flattened(value)
        for value in json_in(text)
        if not (isinstance(value, list) and all(isinstance(each, int | float) for each in value))
        or re.fullmatch(r"(?is)(?:.*(?::|\bis|\bare)\s*)?\[[^][]*\]\.?", text)
    ]
    joined = [phrase for phrases in lists for phrase in phrases]
    fitting = (phrases for phrases in (*lists[::-1], joined) if len(phrases) == count)
    return next(fitting, lists[-1] if lists else [])


def _flattened(value: Any) -> list[str]:
    phrases, waiting = [], [value]
    while waiting:
        value = answer_in(waiting.pop())
        if isinstance(value, dict):
            keys = sorted(value, key=lambda key: list(map(int, re.findall("[0-9]{1,3}", key))))
            value = [value[key] for key in keys]
        if isinstance(value, list):
            waiting += value[::-1]
        else:
            phrases.append("" if value is None else str(value).strip())
    return phrases


def _in_bold(text: str) -> list[str]:
    spans = re.findall(r"\*\*([^*\n]+)\*\*", text)
    return [span for span in spans if not re.search(r"^(?:answer|blank)|:|\|", span, re.I)]


def _split(text: str, count: int) -> list[str]:
    text = _INTRODUCTION.sub("answer:", text, count=1) if text.count("blank") < 2 else text
    text = re.sub(r"(?s)^\[([^][]*)\]$", r"\1", next(iter(declared(text)), text).strip())
    labelled = re.split(rf"(?:^|(?<=\s)){_LABEL}", text, flags=re.I)[1:]
    lines = [line for line in text.splitlines() if line.strip() and line.rstrip()[-1] != ":"]
    if count == 1 and lines[1:] and len(lines[0].split()) <= _LONGEST_PHRASE_WORDS:
        lines = lines[:1]
    splits = [
        [part.strip().partition("\n")[0] for part in labelled],
        " ".join(lines).strip("|").split("|") if "|" in text else [],
        [re.sub(r"^\s*[-•]\s+", "", line) for line in lines],
        *(re.split(mark, " ".join(lines)) for mark in (";", r",\s+(?:and )?|,(?![0-9])", " and ")),
    ]
    fitting = next((parts for parts in splits if len(parts) == count), None)
    return [part.strip(" \"',;|") for part in fitting or next(filter(None, splits), [])]
