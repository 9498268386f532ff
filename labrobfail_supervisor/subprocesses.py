"""Child processes that do not outlive this one."""

import ctypes
import signal
from collections.abc import Callable

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def die_with_parent(by: signal.Signals) -> Callable[[], object]:
    """Return a `preexec_fn` that has the child sent that signal when this process ends."""
    return lambda: _prctl(_PR_SET_PDEATHSIG, by)
