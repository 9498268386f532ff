"""Reads the points that a reply gives, in its own coordinates."""

import re

from labrobfail_supervisor.exam.reading.text import declared, plain, visible_text

Point = tuple[float, float]
_POWER = r"(?:e-[0-9]{1,2}|e\+?0?[0-9])?"
_N = rf"(?<![\w.])(-?(?:[0-9]{{1,9}}(?:\.[0-9]{{0,20}})?|\.[0-9]{{1,20}}){_POWER})(?![0-9])"
_VALUE = rf"[0-9]*[\"']?\s*[:=]\s*[\"']?{_N}"
_GAP = r"(?:\s*(?:px|pixels))?[\s,;\"']{1,40}(?:and |- )?[\"']?"
_X_THEN_Y = re.compile(rf"\bx{_VALUE}{_GAP}y{_VALUE}|\by{_VALUE}{_GAP}x{_VALUE}", re.I)
_PAIR = re.compile(rf"[(\[>]\s*\"?{_N}\"?(?:\s*,\s*|\s+)\"?{_N}\"?\s*[)\]<]")
_BARE_PAIR = re.compile(rf"{_N}\s*,(?!0[0-9])\s*{_N}|^{_N} +{_N}$", re.M)
_TRIPLE = re.compile(rf"[(\[]\s*{_N}\s*,\s*{_N}\s*,\s*{_N}\s*[)\]]")
_AXIS = r"\b{}s?[\"']?\s*[:=]\s*\[([^][]*)\]"
_BOX = re.compile(rf"[(\[]\s*{_N}\s*,\s*{_N}\s*,\s*{_N}\s*,\s*{_N}\s*[)\]]")


def read_point(reply: str) -> Point | None:
    """Return the reply's point, or a box's middle. Two different points are no answer."""
    for text in _likeliest_first(reply):
        if found := set(_marked(text) or _middles(text) or _bare(text)):
            return found.pop() if len(found) == 1 else None
    return None


def read_path(reply: str) -> list[Point] | None:
    for text in _likeliest_first(reply):
        xs, ys = (re.search(_AXIS.format(axis), text) for axis in "xy")
        if xs and ys:
            across, down = (list(map(float, re.findall(_N, axis[1]))) for axis in (xs, ys))
            return list(zip(across, down, strict=True)) if len(across) == len(down) > 1 else None
        nested = re.findall(r"\[\s*[(\[]\s*[-0-9.][-0-9.,\s()\[\]]{0,3000}[)\]]\s*\]", text)
        if found := (nested and _marked(nested[-1])) or _marked(text) or _bare(text):
            return found if len(found) > 1 else None
    return None


def _likeliest_first(reply: str) -> list[str]:
    text = plain(visible_text(reply))
    return [*declared(re.sub(r'"(answer|path|waypoints)"\s*:', "answer:", text)), text]


def _marked(text: str) -> list[Point]:
    named = [(x or x_last, y or y_first) for x, y, y_first, x_last in _X_THEN_Y.findall(text)]
    return [(float(x), float(y)) for x, y in named or _PAIR.findall(text)]


def _bare(text: str) -> list[Point]:
    return [
        (float(a or c), float(b or d)) for a, b, c, d in _BARE_PAIR.findall(_TRIPLE.sub("", text))
    ]


def _middles(text: str) -> list[Point]:
    boxes = [list(map(float, box)) for box in _BOX.findall(text)]
    return [((left + right) / 2, (top + bottom) / 2) for left, top, right, bottom in boxes]
