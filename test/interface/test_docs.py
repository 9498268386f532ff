"""The Markdown files point only at things that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "labrobfail_supervisor"
PAGES = [
    *ROOT.glob("*.md"),
    *(page for folder in ("docs", PACKAGE, "test") for page in (ROOT / folder).rglob("*.md")),
]
_TOP_FOLDERS = "benchmarks|config|docs|examples|labrobfail_supervisor|launch|test"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def missing_sources(page):
    """A source path counts from the repository's root or from the package."""
    text = page.read_text()
    named = re.findall(rf"(?<![\w/.-])(?:{_TOP_FOLDERS})/[\w/.*-]*[\w/*]", text)
    named += re.findall(r"`([\w/]+/\w+\.(?:py|sql))`", text)
    if page.stem in ("architecture", "developing"):
        named += re.findall(r"`([\w/]+/)`", text)
    named = {path.replace("NAME", "*") for path in named if "/srv/" not in path}  # Not ROS types.
    return sorted(path for path in named if not any([*ROOT.glob(path), *PACKAGE.glob(path)]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_anchor_and_source_path_exists(page):
    assert broken_links(page) + missing_sources(page) == []


def test_a_wrong_link_anchor_or_source_path_is_noticed(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# 1. A `good` title?\n"
        "[a](#1-a-good-title) [b](page.md#bad) [c](gone.md) [d](https://example.org)\n"
        "`gating/gate.py`, `gating/gone.py` and config/gone.yaml.\n"
    )
    assert broken_links(page) == ["page.md#bad", "gone.md"]
    assert missing_sources(page) == ["config/gone.yaml", "gating/gone.py"]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [f"docs/{page.name}" for page in ROOT.glob("docs/*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []
