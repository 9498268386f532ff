"""Strips a reply of its thinking, JSON and markdown."""

import json
import re
from contextlib import suppress
from typing import Any

_ANSWER_KEY = re.compile(
    r"(?:(?:final|correct|selected|chosen|predicted|next)[_ ]?)?"
    r"(?:answers?|choice|option|letter|prediction|steps?(?:[_ ]numbers?)?|blanks)",
    re.I,
)
_REMARK_KEY = re.compile(r"reason|expla|why|confiden|thought|think|rational|evidence|justif", re.I)
_DECLARATION = re.compile(
    r"(?<!wrong )(?<!incorrect )(?<!other )(?<!second )(?<!second best )(?<!next best )"
    # "The reason for this answer:" declares none.
    r"(?<!for my )(?<!for the )(?<!for th(?:is|at) )(?<!behind my )(?<!behind this )"
    r"\b(?:answers?|(?:correct|right|best) (?:option|choice)|choice)"
    r"(?: here| to (?:the|this|your) question)?"
    r"(?: (?:is|are|(?:would|should|must|will) be)\b\s*:?|\s*[:=]|[ \t]*\n)\s*",
    re.I,
)
_THINKING = r"[<◁]{}(?:think|thinking|thought|reasoning)[>▷]"
_MARKED = re.compile(
    r"<answer>([^<]*)</answer>|\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}"
    r"|<\|begin_of_box\|>([^<]*)<\|end_of_box\|>"
)
_SINGLE_QUOTED = re.compile(r"(?<=[\[{,:])\s*'([^'\n]*)'(?=\s*[\]},:])")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\uff08\uff09\uff1a", "''\"\"-():")
_MOST_TRIES = 50


def visible_text(reply: str) -> str:
    """Return a reply without its thinking, or only the part that it marks as its answer."""
    text = re.split(_THINKING.format(""), re.split(_THINKING.format("/"), reply)[-1])[0]
    marked = _MARKED.findall(text)
    text = re.sub(r"\\\w+\{([^{}]*)\}", r"\1", "".join(marked[-1]) if marked else text)
    return re.sub(r"```(?:json|[a-z]{2,}(?=\s))?|<\|\w+\|>", "", text).strip()


def json_in(text: str) -> list[Any]:
    """Return the outermost lists and objects, which may have Python's quotes or a last comma."""
    found: list[Any] = []
    for _ in range(_MOST_TRIES):
        if not (opening := re.search(r"[\[{]", text)):
            break
        rest, text = text[opening.start() :], text[opening.end() :]
        requoted = _SINGLE_QUOTED.sub(lambda match: json.dumps(match[1], ensure_ascii=False), rest)
        for spelling in (rest, re.sub(r",\s*(?=[\]}])", "", requoted)):
            with suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder().raw_decode(spelling)
                # An escape can spell half of a character, which no request or report could hold.
                json.dumps(value, ensure_ascii=False).encode()
                found, text = [*found, value], spelling[end:]
                break
    return found


def answer_in(value: Any) -> Any:
    """Return what an object names as its answer, or else all of it that is no remark."""
    while isinstance(value, dict):
        kept = _answer_keys(value)[-1:] or [key for key in value if not _REMARK_KEY.match(key)]
        if len(kept) != 1:
            return {key: value[key] for key in kept}
        value = value[kept[0]]
    return value


def _answer_keys(value: dict[str, Any]) -> list[str]:
    """The likeliest last: "steps" may as well be those of its reasoning."""
    named = filter(_ANSWER_KEY.fullmatch, value)
    return sorted(named, key=lambda key: ("answer" in key.lower(), key.lower() != "steps"))


def answer_text(reply: str) -> str:
    """Return the visible text, or only the answer of a JSON object, even one that is cut off."""
    text = visible_text(reply)
    objects = [value for value in json_in(text) if isinstance(value, dict)]
    begun = re.findall(r'"answer"\s*:\s*("[^"]*"|\[[^][]*\]|[0-9]+(?=\s*[,}]))', text, re.I)
    answering = [each for each in objects if _answer_keys(each)]
    if not answering and begun:
        return str(begun[-1]).strip('"')
    if not answering and (not objects or declared(plain(text.partition("{")[0]))):
        return text
    value = answer_in((answering or objects)[-1])
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def plain(text: str) -> str:
    return re.sub(r"[*`$#]|(?<!\w)_+|(?<!_)_+(?!\w)", "", text).translate(_TYPOGRAPHY).strip()


def declared(text: str) -> list[str]:
    """Return what follows each "the answer is" or the like, from the last to the first."""
    return [text[match.end() :] for match in _DECLARATION.finditer(text)][::-1][:_MOST_TRIES]
