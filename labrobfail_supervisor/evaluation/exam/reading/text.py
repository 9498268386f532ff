"""Taking the wrapping off a reply: thinking, JSON and markdown."""

import json
import re
from contextlib import suppress
from typing import Any

_ANSWER_KEY = re.compile(
    r"(final_?|correct_?)?(answers?|choice|option|letter)|(next_)?steps?(_numbers?)?|blanks", re.I
)
_DECLARATION = re.compile(
    r"\b(?:answers?|(?:correct|right|best) (?:option|choice)|choice)"
    r"(?: (?:is|are|(?:would|should|must|will) be)\b\s*:?|\s*[:=]|[ \t]*\n)\s*",
    re.I,
)
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\uff08\uff09\uff1a", "''\"\"-():")
_MOST_TRIES = 50


def spoken(reply: str) -> str:
    """Without its thinking, and only what it has marked as its answer if it has."""
    text = reply.rpartition("</think>")[2].partition("<think>")[0]
    marked = re.findall(r"<answer>([^<]*)</answer>|\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}", text)
    text = "".join(marked[-1]) if marked else text
    return re.sub(r"```\w*", "", re.sub(r"\\\w+\{([^{}]*)\}", r"\1", text)).strip()


def json_in(text: str) -> Any:
    """The last list or object in it, or that object's answer if it names one; else None."""
    found, end = None, 0
    for start in [match.start() for match in re.finditer(r"[\[{]", text)][:_MOST_TRIES]:
        if start >= end:
            with suppress(ValueError, RecursionError):
                found, end = json.JSONDecoder().raw_decode(text, start)
    if isinstance(found, dict):
        named = [key for key in found if _ANSWER_KEY.fullmatch(key.replace(" ", "_"))]
        named.sort(key=lambda key: "answer" in key.lower())
        return found[named[-1]] if named else found
    return found


def gist(reply: str) -> str:
    """What is spoken, or of a JSON object only its answer."""
    text = spoken(reply)
    if "{" in text and (value := json_in(text[: text.rfind("}") + 1])) is not None:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text


def plain(text: str) -> str:
    return re.sub(r"[*`$#]|(?<!\w)_+|(?<!_)_+(?!\w)", "", text).translate(_TYPOGRAPHY).strip()


def declared(text: str) -> list[str]:
    """What follows each "the answer is" or the like, from the last to the first."""
    return [text[match.end() :] for match in _DECLARATION.finditer(text)][::-1][:_MOST_TRIES]
