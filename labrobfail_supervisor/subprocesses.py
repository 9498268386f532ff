"""Child processes that do not outlive this one."""

import ctypes
import signal
from collections.abc import Callable

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def die_with_parent(by: signal.Signals) -> Callable[[], object]:
    """A `preexec_fn`."""
    return lambda: _prctl(_PR_SET_PDEATHSIG, by)
