"""Reads which steps a reply names."""

import re

from labrobfail_supervisor.exam.reading.text import answer_text, declared, plain

# Not part of a word, a decimal or an amount.
_NUMBER = (
    r"(?<![\w.])[0-9]{1,6}(?!\w|\.[0-9])"
    r"(?! ?(?:[%°]|(?:[mµμu]?[lgm]|min|minutes?|s|seconds?|h|hours?|rpm|times|steps|frames"
    r"|pictures|images)\b))"
)
_RUN = rf"{_NUMBER}(?:(?:[\s,;&\"'/|>→\[\]-]|\b(?:and|or|to|through|then|steps?)\b)+{_NUMBER})*"
_OPENING = r"[\s(\[\"']*(?:steps?\s*)?(?:numbers?\s*)?"
_NEXT = re.compile(
    r"\bnext(?: step)?(?: (?:is|will be|would be|should be|comes)\s*:?|\s*:)\s*", re.I
)
_ALONE = re.compile(rf"[ -]*{_OPENING}({_RUN})[\s.)\]\"']*", re.I)
_SOME = r"[0-9]+(?:(?:, ?|-|,? (?:and|or|to) )[0-9]+){0,30}"
_DENIED = re.compile(
    rf"\b(?:not|except|excluding|without) (?:steps? )?{_SOME}"
    rf"|\bsteps? {_SOME} (?:(?:is|are|was|were|do|does|did)(?: not|n't)"
    r"|(?:is|are|was|were) (?:skipped|missing|omitted|absent|left out))\b",
    re.I,
)
# Three numbers with dashes between them are a list, and no range.
_CHAIN = re.compile(r"\b[0-9]{1,6}(?: ?- ?[0-9]{1,6}){2,}")
LONGEST_RANGE = 200


def read_number(reply: str) -> int | None:
    text = re.sub(r"(?i) ?\b(?:after|following) step [0-9]+", "", _unnumbered(reply)).strip()
    foretold = [text[match.end() :] for match in _NEXT.finditer(text)][::-1]
    trailing = re.findall(r"\bstep ([0-9]+) (?:is|comes) (?:the )?next\b", text, re.I)
    numbers = _declared([*declared(text), *foretold[:9], *trailing[-1:]]) or _named(text)
    return numbers[0] if len(numbers) == 1 else None


def read_steps(reply: str) -> list[int] | None:
    text = re.sub(r"(?<=[0-9]) \((?![Ss]tep)[A-Za-z][^()\n]*\)", "", _unnumbered(reply))
    text = _DENIED.sub("no", text)
    return _declared(declared(text)) or _named(text) or None


def _unnumbered(reply: str) -> str:
    """Without the "1." and "2." of a list whose items are themselves step numbers."""
    text, item = plain(answer_text(reply)), r"[.)] +(?=step [0-9]|[0-9]+\s*$)"
    if re.search(f"(?im)^1{item}", text):
        return re.sub(f"(?im)^[0-9]+{item}", "", text)
    return text


def _declared(rests: list[str]) -> list[int]:
    for rest in rests:
        if run := re.match(f"{_OPENING}({_RUN})", rest, re.I):
            is_list = _listed(rest.partition("\n")[0])
            return _alone(rest) or (_listed(rest) if is_list else _numbers([run[1]]))
    return []


def _alone(text: str) -> list[int]:
    """Where it opens with nothing but numbers, the words after them are an explanation."""
    lines = [_ALONE.fullmatch(line) for line in text.splitlines()]
    if lines and lines[0]:
        return _numbers([line[1] for line in lines if line])
    sentence = _ALONE.fullmatch(text.partition("\n")[0].partition(". ")[0])
    numbers = _numbers([sentence[1]]) if sentence else []
    return numbers if numbers[1:] else []


def _listed(text: str) -> list[int]:
    """The numbers that head lines, where steps are written out with their words."""
    heads = rf"(?:^[ \t-]*(?:step )?|[,;.] step (?=[0-9]+:))({_NUMBER})[.):] +\S"
    return _numbers(re.findall(heads, text, re.I | re.M))


def _named(text: str) -> list[int]:
    after_step = re.findall(
        rf"\bsteps?\b(?:[a-z ]{{0,30}}(?:are|is))?[\s:(\[]*({_RUN})", text, re.I
    )
    return (
        _alone(text)
        or _listed(text)
        or _numbers(after_step)
        or _numbers(re.findall(_RUN, text, re.I))
    )


def _numbers(runs: list[str]) -> list[int]:
    found: list[int] = []
    ranges = r"([0-9]+)(?:\s*(?:-|to|through)\s*(?:step )?([0-9]+))?"
    text = _CHAIN.sub(lambda chain: chain[0].replace("-", ","), " ".join(runs).replace("\n", ","))
    for first, last in re.findall(ranges, text, re.I):
        low, high = int(first), int(last or first)
        found += range(low, high + 1) if 0 <= high - low <= LONGEST_RANGE else (low, high)
    return list(dict.fromkeys(found))
