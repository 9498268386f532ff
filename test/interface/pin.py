"""Comparing the code with pin.yaml. Run as a program, it pins what the user docs newly show."""

import re
import sys
from pathlib import Path

import yaml
from interface.surface import collect

ROOT = Path(__file__).parents[2]
PIN = Path(__file__).with_name("pin.yaml")
COMMAND = "PYTHONPATH=test .venv/bin/python -m interface.pin"
_HEADING = (
    "# What the user docs show. A line goes or changes only with an upgrade step in CHANGELOG.md.\n"
    f"# To add what is new: {COMMAND}\n"
)


def read():
    return yaml.load(PIN.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def user_docs():
    """The code in the user's pages, and the example configs and the messages as a whole."""
    pages = {ROOT / "README.md", *ROOT.glob("docs/*.md")}
    pages -= {ROOT / "docs/architecture.md", ROOT / "docs/developing.md"}
    code = re.findall(r"(`+)(.+?)\1", "\n".join(page.read_text() for page in pages), re.S)
    examples = (*ROOT.glob("config/**/*.yaml"), *ROOT.glob("msg/*"), *ROOT.glob("srv/*"))
    return "\n".join([*(text for _, text in code), *(each.read_text() for each in examples)])


def documented(surface, docs):
    """The part of the surface whose names are in the docs, and what a caller cannot leave out."""
    words = {*re.findall(r"\w+", docs), *re.findall(r"--[\w-]+", docs)}

    def shown(name):
        name = re.sub(r"\{\w+\}|labrobfail_|\.?__\w+__|\(base\)|argument \d|^body$", "", name)
        return set(re.findall(r"--[\w-]+|\w+", name)[-1:]) <= words

    return {
        owner: {
            name: kind for name, kind in members.items() if shown(name) or kind.endswith("required")
        }
        for owner, members in sorted(surface.items())
        if owner.startswith(("file", "values")) or shown(owner)
    }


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


if __name__ == "__main__":
    surface = collect()
    if broken := breaks(read(), surface):
        sys.exit("\n".join(["The pin is unchanged, as these break the interface:", *broken]))
    pinned = documented(surface, user_docs())
    PIN.write_text(_HEADING + yaml.safe_dump(pinned, sort_keys=False, width=200))
