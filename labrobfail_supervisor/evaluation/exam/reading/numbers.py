"""Which steps a reply names."""

import re

from labrobfail_supervisor.evaluation.exam.reading.text import declared, gist, plain

# Not part of a word, a decimal or an amount.
_NUMBER = (
    r"(?<![\w.])[0-9]{1,6}(?!\w|\.[0-9])"
    r"(?! ?(?:[%°]|(?:[mµμu]?[lgm]|min|minutes?|s|seconds?|h|hours?|rpm|times|steps|frames)\b))"
)
_RUN = rf"{_NUMBER}(?:(?:[\s,;&\"'/>→-]|\b(?:and|or|to|through|then|steps?)\b)+{_NUMBER})*"
_OPENING = r"[\s(\[\"']*(?:steps?\s*)?(?:numbers?\s*)?"
_NEXT = re.compile(
    r"\bnext(?: step)?(?: (?:is|will be|would be|should be|comes)\s*:?|\s*:)\s*", re.I
)
LONGEST_RANGE = 200


def read_number(reply: str) -> int | None:
    text = plain(gist(reply))
    foretold = [text[match.end() :] for match in _NEXT.finditer(text)][::-1]
    trailing = re.findall(r"\bstep ([0-9]+) (?:is|comes) (?:the )?next\b", text, re.I)
    numbers = _declared([*declared(text), *foretold[:9], *trailing[-1:]]) or _named(text)
    return numbers[0] if len(numbers) == 1 else None


def read_steps(reply: str) -> list[int] | None:
    text = plain(gist(reply))
    return _declared(declared(text)) or _named(text) or None


def _declared(rests: list[str]) -> list[int]:
    for rest in rests:
        if run := re.match(f"{_OPENING}({_RUN})", rest, re.I):
            return _listed(rest) or _numbers([run[1]])
    return []


def _listed(text: str) -> list[int]:
    """The numbers that head lines, where steps are written out with their words."""
    heads = rf"^[ \t-]*(?:[0-9]+[.)] +(?=step [0-9]))?(?:step )?({_NUMBER})[.):] +\S"
    return _numbers(re.findall(heads, text, re.I | re.M))


def _named(text: str) -> list[int]:
    after_step = re.findall(
        rf"\bsteps?\b(?:[a-z ]{{0,30}}(?:are|is))?[\s:(\[]*({_RUN})", text, re.I
    )
    return _listed(text) or _numbers(after_step) or _numbers(re.findall(_RUN, text, re.I))


def _numbers(runs: list[str]) -> list[int]:
    found: list[int] = []
    ranges = r"([0-9]+)(?:\s*(?:-|to|through)\s*(?:step )?([0-9]+))?"
    for first, last in re.findall(ranges, " ".join(run.replace("\n", ",") for run in runs), re.I):
        low, high = int(first), int(last or first)
        found += range(low, high + 1) if 0 <= high - low <= LONGEST_RANGE else (low, high)
    return list(dict.fromkeys(found))
