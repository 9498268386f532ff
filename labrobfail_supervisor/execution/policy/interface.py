"""Loads a policy by name, and checks what it gives back. See `docs/policies.md`."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.panda import JOINT_NAMES
from labrobfail_supervisor.execution.policy.cloned import SHIPPED, WEIGHTS, Cloned
from labrobfail_supervisor.execution.policy.remote import Remote
from labrobfail_supervisor.execution.pose import Array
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
        """Return a row of joint positions for each period to come."""
        observation = {
            "joints": joints,
            "images": {view: pictures[view] for view in self.views},
            "instruction": self._instruction,
            "time_s": time_s,
            "interrupted": interrupted,
        }
        with _as_policy_error(self._name):
            chunk = np.atleast_2d(np.asarray(self._inner.act(observation), np.float64))
            if chunk.shape[1:] != (len(JOINT_NAMES),) or not len(chunk):
                raise ValueError(
                    f"act must give rows of {len(JOINT_NAMES)} joints, not the shape {chunk.shape}"
                )
            if not np.isfinite(chunk).all():
                raise ValueError("act gave a number that is not finite")
        return chunk[: math.ceil(LONGEST_CHUNK_S * self.rate_hz)]


def weights_of(name: str) -> Path | None:
    """Return the file of a cloned policy, if that is what `name` is."""
    path = (SHIPPED if name == "cloned" else Path(name).expanduser()) / WEIGHTS
    return path if path.is_file() else None


def sources_of(name: str) -> list[Path]:
    """Return a `module:Class` policy's file, and the imported files in or below its folder."""
    load_policy(name)
    file = getattr(sys.modules.get(name.partition(":")[0]), "__file__", None)
    if file is None:
        return []
    imported = (getattr(each, "__dict__", {}).get("__file__") for each in [*sys.modules.values()])
    beside = {Path(each) for each in imported if each and Path(file).parent in Path(each).parents}
    # The working directory may hold a venv or this package, whose imports vary by the command.
    others = {Path(sys.prefix), Path(__file__).parents[2]}
    return sorted({Path(file), *(each for each in beside if others.isdisjoint(each.parents))})


@cache
def load_policy(name: str) -> Policy:
    """Load `cloned`, a cloned policy's folder, `module:Class` or a URL, once in a process."""
    module, _, attribute = name.partition(":")
    with _as_policy_error(name):
        if weights := weights_of(name):
            return Policy(name, Cloned(weights))
        if "://" in name:
            return Policy(name, Remote(name))
        if not attribute:
            raise ValueError(
                "give cloned, a folder from `labrobfail clone`, module:Class, or a URL"
            )
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return Policy(name, getattr(import_module(module), attribute)())


@contextmanager
def _as_policy_error(name: str) -> Iterator[None]:
    try:
        # Standard output is for results, whatever a policy prints.
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise PolicyError(f"policy '{name}': {kind}{error}") from error
