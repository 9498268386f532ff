from functools import partial

import pytest
from guarded import Guarded
from stepped_ros import Graph


@pytest.fixture
def guarded(monkeypatch, tmp_path):
    return partial(Guarded, Graph(monkeypatch), tmp_path)
