import pytest
from cell import running_cell


@pytest.fixture
def cell(tmp_path):
    with running_cell(tmp_path) as cell:
        yield cell
