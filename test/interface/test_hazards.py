import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_hazard_names_a_test_that_exists():
    source = "".join(path.read_text() for path in (ROOT / "test").rglob("test_*.py"))
    defined = set(re.findall(r"^(?:def )?([tT]est\w+)(?:\(| = )", source, re.MULTILINE))
    rows = re.findall(
        r"^\| (?!Hazard|---).*\|(.*)\|$", (ROOT / "docs/hazards.md").read_text(), re.M
    )
    cited = [set(re.findall(r"`(\w+)`", tests)) for tests in rows]
    assert len(cited) > 30
    assert [names for names in cited if not names or names - defined] == []
