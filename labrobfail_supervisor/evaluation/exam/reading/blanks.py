"""The phrases that a reply puts in the blanks, and when two phrases are the same."""

import re
from unicodedata import normalize

from labrobfail_supervisor.evaluation.exam.reading.text import declared, json_in, plain, spoken

_LABEL = r"(?:(?:blank|answer) ?\(?[0-9]+\)?[.:]?|\(?[0-9]{1,2}[.):])\s+"
_INTRODUCTION = re.compile(
    r"\b(?:blanks?|missing (?:word|phrase|term)s?) (?:is|are|should be(?: filled with)?)\b:?", re.I
)
_TOKEN = re.compile(r"(?:(?<!\w)-)?[0-9]*\.?[0-9]+|[^\W\d_]+|[%+<>]")


def normalised(phrase: str) -> str:
    """Without case, punctuation, spacing or a leading article. Numbers keep sign and point."""
    words = _TOKEN.findall(normalize("NFKC", phrase).casefold().replace("\N{MINUS SIGN}", "-"))
    return " ".join(words[1:] if words[1:] and words[0] in ("a", "an", "the") else words)


def read_blanks(reply: str, count: int) -> list[str] | None:
    """In order. Blanks that it does not reach are empty, and phrases beyond the last are lost."""
    text = spoken(reply)
    value = json_in(text)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list) and (len(value) == count or _is_all(text)):
        phrases = ["" if each is None else str(each).strip() for each in value]
    elif len(bold := _in_bold(text)) == count:
        phrases = bold
    else:
        phrases = _split(plain(value if isinstance(value, str) else text), count)
    return [*phrases, *[""] * count][:count] if any(map(normalised, phrases)) else None


def _in_bold(text: str) -> list[str]:
    spans = re.findall(r"\*\*([^*\n]+)\*\*", text)
    return [span for span in spans if not re.search(r"^(?:answer|blank)|:|\|", span, re.I)]


def _is_all(text: str) -> bool:
    """Rather than prose with a citation or a concentration in brackets."""
    return text.startswith(("[", "{")) or bool(re.search(r'\[\s*"', text))


def _split(text: str, count: int) -> list[str]:
    text = _INTRODUCTION.sub("answer:", text, count=1) if text.count("blank") < 2 else text
    text = re.sub(r"(?s)^\[([^][]*)\]$", r"\1", next(iter(declared(text)), text).strip())
    labelled = re.split(rf"(?:^|(?<=\s)){_LABEL}", text, flags=re.I)[1:]
    lines = [line for line in text.splitlines() if line.strip() and line.rstrip()[-1] != ":"]
    splits = [
        [part.strip().partition("\n")[0] for part in labelled],
        " ".join(lines).strip("|").split("|") if "|" in text else [],
        [re.sub(r"^\s*[-•]\s+", "", line) for line in lines],
        *(re.split(mark, " ".join(lines)) for mark in (";", r",\s+(?:and )?|,(?![0-9])", " and ")),
    ]
    fitting = next((parts for parts in splits if len(parts) == count), None)
    return [part.strip(" \"',;|") for part in fitting or next(filter(None, splits), [])]
