import pytest
from journal_rig import JournalRig


@pytest.fixture
def journal_rig(tmp_path):
    made = []

    def make(**settings):
        made.append(JournalRig(tmp_path / "journal", **settings))
        return made[-1]

    yield make
    for each in made:
        each.close()
