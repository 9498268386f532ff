import pytest
from desk import Desk


@pytest.fixture
def desk(tmp_path):
    made = []

    def make(**settings):
        made.append(Desk(tmp_path / "journal", **settings))
        return made[-1]

    yield make
    for each in made:
        each.close()
