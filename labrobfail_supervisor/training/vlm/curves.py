"""Writes a run's training curves, as lines of JSON and as a picture."""

import json

Point = dict[str, float]
_PANELS = ("loss", "decision_loss", "decision_accuracy")
_WIDTH, _HEIGHT, _MARGIN = 260, 160, 45


def curve_files(curve: list[Point]) -> dict[str, str]:
    panels = "".join(_panel(curve, key, place) for place, key in enumerate(_PANELS))
    width, height = len(_PANELS) * (_WIDTH + _MARGIN) + _MARGIN, _HEIGHT + 2 * _MARGIN
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="sans-serif" font-size="12" style="background:white">{panels}</svg>\n'
    )
    return {"curves.jsonl": "".join(json.dumps(p) + "\n" for p in curve), "curves.svg": picture}


def _panel(curve: list[Point], key: str, place: int) -> str:
    """The training figure as a line, and that on the held-out runs as dots."""
    held_out, last = f"validation_{key}", curve[-1]["step"]
    values = sorted(point[key] for point in curve)
    # The first steps' loss is so high that it would flatten the rest.
    top = 1.0 if "accuracy" in key else max(round(2 * values[len(values) // 2], 2), 0.01)

    def spots(name: str) -> list[tuple[float, float]]:
        return [
            (round(_WIDTH * p["step"] / last, 1), round(_HEIGHT * max(1 - p[name] / top, 0), 1))
            for p in curve
            if name in p
        ]

    line = " ".join(f"{x},{y}" for x, y in spots(key))
    dots = "".join(f'<circle cx="{x}" cy="{y}" r="4" fill="#c50"/>' for x, y in spots(held_out))
    return (
        f'<g transform="translate({_MARGIN + place * (_WIDTH + _MARGIN)},{_MARGIN})">'
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="none" stroke="#999"/>'
        f'<polyline points="{line}" fill="none" stroke="#15a"/>{dots}'
        f'<text y="-8">{key.replace("_", " ")}; dots are held out</text>'
        f'<g text-anchor="end"><text x="-4" y="10">{top:g}</text>'
        f'<text x="-4" y="{_HEIGHT}">0</text>'
        f'<text x="{_WIDTH}" y="{_HEIGHT + 16}">step {last:g}</text></g></g>'
    )
