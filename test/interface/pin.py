"""Comparing the public surface with pin.yaml. Run as a program, it adds what is new.

PYTHONPATH=test .venv/bin/python -m interface.pin
"""

import sys
from pathlib import Path

import yaml
from interface.surface import collect

PIN = Path(__file__).with_name("pin.yaml")
COMMAND = "PYTHONPATH=test .venv/bin/python -m interface.pin"
_HEADING = f"# The public interface. No line may go or change. To add what is new:\n# {COMMAND}\n"


def read(path=PIN):
    return yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def breaks(pinned, surface):
    """Whatever would stop a program or a file that was made for what is pinned."""
    found = []
    for owner, members in pinned.items():
        if (now := surface.get(owner)) is None:
            found.append(f"{owner} is gone")
            continue
        for name, was in members.items():
            if name not in now:
                found.append(f"{owner}: {name} is gone")
            elif now[name] != was:
                found.append(f"{owner}: {name} was '{was}', and is '{now[name]}'")
        for name in (name for name in now if name not in members):
            if owner.startswith("message "):
                found.append(f"{owner}: {name} is new, and a message never changes")
            elif now[name].endswith("required"):
                found.append(f"{owner}: {name} is new and required")
    return found


def unpinned(pinned, surface):
    return [owner for owner in surface if owner not in pinned] + [
        f"{owner}: {name}"
        for owner, members in pinned.items()
        for name in surface.get(owner, ())
        if name not in members
    ]


def extend(path, surface):
    """Gives what it has added. If anything is broken, it leaves the file as it is."""
    pinned = read(path)
    if broken := breaks(pinned, surface):
        sys.exit("\n".join(["Nothing was added, as these break the interface:", *broken]))
    merged = {owner: pinned.get(owner, {}) | surface[owner] for owner in sorted(surface)}
    path.write_text(_HEADING + yaml.safe_dump(merged, sort_keys=False, width=200))
    return unpinned(pinned, surface)


if __name__ == "__main__":
    print("\n".join(f"added {entry}" for entry in extend(PIN, collect())) or "Nothing is new.")
