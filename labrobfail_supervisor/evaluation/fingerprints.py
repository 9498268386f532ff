"""Digests of what a result depends on, so that a resumed job mixes no old results with new ones."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from labrobfail_supervisor.detectors.reflex.model import SHIPPED
from labrobfail_supervisor.execution.policy.interface import policy_sources
from labrobfail_supervisor.plugins import sources_of
from labrobfail_supervisor.supervision.config import Detectors


def fingerprint(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


@cache
def code_fingerprint(policy: str) -> str:
    """Return a digest of this package's source, the policy's, and MuJoCo's version."""
    source = sorted(Path(__file__).parents[1].rglob("*.py"))
    source += policy_sources(policy)
    return f"{fingerprint(source)} with MuJoCo {version('mujoco')}"


def detector_files(detectors: Detectors) -> list[Path]:
    """Return the files of the detectors' models, and the source of those that are a user's."""
    config = detectors.reflex or detectors.taught
    files = sorted(filter(Path.is_file, (config.model or SHIPPED).iterdir())) if config else []
    return files + [f for each in detectors.plugins.values() for f in sources_of(each.class_name)]
