import signal

import pytest
from cell import running_cell

# Under nohup the nodes would inherit this and rightly ignore a hang-up. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture
def cell(tmp_path):
    with running_cell(tmp_path) as cell:
        yield cell
