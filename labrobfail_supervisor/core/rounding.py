"""Figures as people read them."""


def roughly(value: float) -> str:
    """Keep two digits, or more before the point: 23.422 gives `23`, and 0.0417 gives `0.042`."""
    return f"{value:.0f}" if abs(value) >= 10 else f"{float(f'{value:.2g}'):g}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{roughly(seconds / 3600)} h"


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"
