"""The measurements of docs/results.md, each of which has its commands and then their output."""

import hashlib
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE, PACKAGE = ROOT / "docs/results.md", ROOT / "labrobfail_supervisor"
ONLY_LIVE = (
    *("console/", "journal/", "ros/", "tools/", "presets/", "fastdds"),
    *("gate.py", "gating/drivers/", "gating/guard.py", "gating/python_gate.py"),
)
"""The parts of the package and of config/ that a measurement without ROS never runs."""
_BLOCK = re.compile(
    r"<!-- (?P<name>[\w-]+): (?P<minutes>\d+) min, (?P<kind>live|offline) -->\n"
    r"```sh\n(?P<commands>.*?)```\n\n"
    r"<!-- output of (?P<digest>\w+) -->\n.*?<!-- end -->\n",
    re.DOTALL,
)


@dataclass(frozen=True)
class Measurement:
    """`digest` is of the commands and the code that gave the output on the page."""

    name: str
    minutes: int
    live: bool
    commands: str
    digest: str

    @property
    def inputs(self) -> set[str]:
        """The variables by which its commands name data that is not in the repository."""
        return set(re.findall(r"\$([A-Z_]+)", self.commands)) - {"OUT"}

    def digest_now(self) -> str:
        code = code_digest(() if self.live else ONLY_LIVE)
        return hashlib.sha256((code + self.commands).encode()).hexdigest()[:8]


def git(*arguments: object) -> str:
    return subprocess.check_output(["git", "-C", ROOT, *arguments], text=True).strip()


def code_digest(left_out: tuple[str, ...] = ()) -> str:
    """Return a digest of the package's files, with its networks and scenarios but not its prose."""
    digest = hashlib.sha256()
    for name in git("ls-files", "-co", "--exclude-standard", PACKAGE, "config").splitlines():
        path = ROOT / name
        counts = not name.partition("/")[2].startswith(left_out)
        if counts and path.suffix != ".md" and path.exists():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


def measurements(page: str) -> list[Measurement]:
    return [
        Measurement(m["name"], int(m["minutes"]), m["kind"] == "live", m["commands"], m["digest"])
        for m in _BLOCK.finditer(page)
    ]


def with_output(page: str, name: str, digest: str, output: str) -> str:
    [block] = (each for each in _BLOCK.finditer(page) if each["name"] == name)
    before, after = page[: block.start("digest")], page[block.end() :]
    return f"{before}{digest} -->\n{output.strip()}\n<!-- end -->\n{after}"
