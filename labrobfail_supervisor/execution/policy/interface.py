"""Loads a policy by name, and checks what it gives back. See `docs/policies.md`."""

import hashlib
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError, one_of
from labrobfail_supervisor.execution.policy.cloned import SHIPPED, WEIGHTS, Cloned
from labrobfail_supervisor.execution.policy.remote import Remote
from labrobfail_supervisor.execution.policy.spaces import ActionSpace, tool_vector
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.plugins import is_class_name, load_class, sources_of
from labrobfail_supervisor.protocol.steps import Protocol

RATE_HZ, RATES_HZ = 10.0, (1.0, 50.0)
LONGEST_CHUNK_S = 10.0


class PolicyError(InputError):
    """The policy itself is broken or out of reach, so no episode with it means anything."""


class Policy:
    """Wraps a user's policy, and checks all that it does."""

    def __init__(self, name: str, inner: Any) -> None:
        self._name, self._inner = name, inner
        self._instruction = ""
        self.rate_hz = float(getattr(inner, "rate_hz", RATE_HZ))
        self.views = tuple(getattr(inner, "views", CAMERAS))
        self.version = str(getattr(inner, "version", ""))
        actions = getattr(inner, "actions", ActionSpace.JOINTS)
        self.actions = ActionSpace(one_of("kind of actions", actions, ActionSpace))
        if not RATES_HZ[0] <= self.rate_hz <= RATES_HZ[1]:
            raise ValueError(
                "rate_hz must be from {:g} to {:g}, not {}".format(*RATES_HZ, self.rate_hz)
            )
        if not set(self.views) <= set(CAMERAS):
            raise ValueError(f"views must be among {', '.join(CAMERAS)}, not {self.views}")
        if not all(callable(getattr(inner, method, None)) for method in ("reset", "act")):
            raise ValueError("it needs the methods reset and act")

    def reset(self, protocol: Protocol) -> None:
        self._instruction = protocol.description
        with _as_policy_error(self._name):
            self._inner.reset(protocol.model_dump(mode="json"))

    def act(
        self, joints: Array, pictures: Mapping[str, Pixels], time_s: float, interrupted: bool
    ) -> Array:
        """Return an action for each period to come."""
        observation = {
            "joints": joints,
            "tool": tool_vector(joints),
            "images": {view: pictures[view] for view in self.views},
            "instruction": self._instruction,
            "time_s": time_s,
            "interrupted": interrupted,
        }
        with _as_policy_error(self._name):
            chunk = np.atleast_2d(np.asarray(self._inner.act(observation), np.float64))
            if chunk.shape[1:] != (count := len(self.actions.names),) or not len(chunk):
                raise ValueError(
                    f"for {self.actions} actions, act must give rows of {count} numbers, "
                    f"not the shape {chunk.shape}"
                )
            if not np.isfinite(chunk).all():
                raise ValueError("act gave a number that is not finite")
        return chunk[: math.ceil(LONGEST_CHUNK_S * self.rate_hz)]


def weights_of(name: str) -> Path | None:
    """Return the file of a cloned policy, if that is what `name` is."""
    path = (SHIPPED if name == "cloned" else Path(name).expanduser()) / WEIGHTS
    return path if path.is_file() else None


@cache
def load_policy(name: str) -> Policy:
    """Load `cloned`, a cloned policy's folder, `module:Class` or a URL, once in a process."""
    with _as_policy_error(name):
        if weights := weights_of(name):
            return Policy(name, Cloned(weights))
        if "://" in name:
            return Policy(name, Remote(name))
        if not is_class_name(name):
            raise ValueError(
                "give cloned, a folder from `labrobfail clone`, module:Class, or a URL"
            )
        return Policy(name, load_class(name, Path.cwd())())


def policy_sources(name: str) -> list[Path]:
    """Return the source files of a `module:Class` policy. Any other has none."""
    if not is_class_name(name):
        return []
    load_policy(name)
    return sources_of(name)


def policy_fingerprint(name: str) -> str:
    """Return a digest of a policy's weights, its source and its `version`, as far as it has any."""
    version, weights = load_policy(name).version, weights_of(name)
    files = [weights] if weights else policy_sources(name)
    digest = hashlib.sha256(b"".join([version.encode(), *map(Path.read_bytes, files)]))
    return digest.hexdigest()[:16]


@contextmanager
def _as_policy_error(name: str) -> Iterator[None]:
    try:
        # Standard output is for results, whatever a policy prints.
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise PolicyError(f"policy '{name}': {kind}{error}") from error
