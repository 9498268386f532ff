"""A clip, read back as a run."""

import shutil

from builders import failure

from labrobfail_supervisor.recordings.opening import open_run


def test_a_clip_is_no_complete_run_under_any_name(journal_rig, tmp_path):
    cell = journal_rig(journal={"clips": {"before_s": 1, "after_s": 1}})
    cell.run(2)
    cell.say_once(failure("critical"))
    cell.run(1.5)
    [file] = (cell.folder / "clips").glob("*/*.mcap")
    shutil.copy(file, tmp_path / "good_run.mcap")
    assert not open_run(file.parent).complete
    assert not open_run(tmp_path / "good_run.mcap").complete
